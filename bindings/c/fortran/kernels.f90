! Loops on the GPU: a body of CUDA C, and the arguments that it knows by name.
! A body has the grid's own indices, but counts components, zones and points from 0.
module seamline_kernels
  use seamline_errors
  use seamline_fields
  implicit none
  private
  public :: seamline_cuda, seamline_argument, seamline_read, seamline_write, seamline_overwrite
  public :: seamline_value, seamline_option, seamline_sum_of, seamline_min_of, seamline_max_of
  public :: parallel_for, check_kernel, listed, cuda_to_c

  integer, parameter :: longest_name = 63

  !> CUDA C, from one text or an array of lines. `file` and `line` are for the compiler's messages.
  type :: seamline_cuda
    private
    character(kind=c_char), allocatable :: text(:), file(:)
    integer :: line = 1
  end type

  interface seamline_cuda
    module procedure cuda_of_text, cuda_of_lines
  end interface

  !> Nothing in it is allocatable, which gfortran would leak from each `[...]` in a time loop.
  type :: seamline_argument
    private
    type(c_argument) :: c
    character(kind=c_char) :: name(longest_name + 1) = c_null_char
    character(50) :: problem = ''
  end type

contains

  type(seamline_cuda) function cuda_of_text(text, file, line) result(code)
    character(*), intent(in) :: text
    character(*), intent(in), optional :: file
    integer, intent(in), optional :: line
    allocate (code%text, source=transfer(to_c(text), [c_null_char]))
    if (present(file)) allocate (code%file, source=transfer(to_c(file), [c_null_char]))
    code%line = given_or(line, 1)
  end function

  type(seamline_cuda) function cuda_of_lines(lines, file, line) result(code)
    character(*), intent(in) :: lines(:)
    character(*), intent(in), optional :: file
    integer, intent(in), optional :: line
    character(:), allocatable :: text
    integer :: n
    text = ''
    do n = 1, size(lines)
      text = text // trim(lines(n)) // c_new_line
    end do
    code = cuda_of_text(text, file, line)
  end function

  !> The result points into `code`.
  type(c_cuda) function cuda_to_c(code) result(c)
    type(seamline_cuda), intent(in), target :: code
    if (allocated(code%text)) c%text = c_loc(code%text)
    if (allocated(code%file)) c%file = c_loc(code%file)
    c%line = code%line
  end function

  type(seamline_argument) function called(name, c) result(made)
    character(*), intent(in) :: name
    type(c_argument), intent(in) :: c
    integer :: length
    length = min(len_trim(name), longest_name)
    made%c = c
    made%name(:length) = transfer(name, made%name, length)
    if (len_trim(name) > length) made%problem = 'has a name of over ' // decimal(length) // ' characters'
  end function

  !> A field on the GPU, as `name(i, j, k, component)` with one index for each axis that it has. The
  !> first one gives the items to loop over.
  type(seamline_argument) function seamline_read(name, field) result(made)
    character(*), intent(in) :: name
    type(seamline_field), intent(in) :: field
    made = called(name, c_argument(kind=a_field, field=field_handle(field), access=to_read))
  end function

  type(seamline_argument) function seamline_write(name, field) result(made)
    character(*), intent(in) :: name
    type(seamline_field), intent(in) :: field
    made = called(name, c_argument(kind=a_field, field=field_handle(field), access=to_write))
  end function

  type(seamline_argument) function seamline_overwrite(name, field) result(made)
    character(*), intent(in) :: name
    type(seamline_field), intent(in) :: field
    made = called(name, c_argument(kind=a_field, field=field_handle(field), access=to_overwrite))
  end function

  !> A real, an integer or a logical that is passed at each launch: a double, a long long or a bool.
  type(seamline_argument) function seamline_value(name, number) result(made)
    character(*), intent(in) :: name
    class(*), intent(in) :: number
    select type (number)
    type is (real(c_double))
      made = called(name, c_argument(kind=a_real, real=number))
    type is (real(c_float))
      made = called(name, c_argument(kind=a_real, real=real(number, c_double)))
    type is (integer(c_int64_t))
      made = called(name, c_argument(kind=an_integer, integer=number))
    type is (integer(c_int32_t))
      made = called(name, c_argument(kind=an_integer, integer=int(number, c_int64_t)))
    type is (logical)
      made = called(name, c_argument(kind=a_flag, integer=int(flag(number), c_int64_t)))
    class default
      made%problem = 'is no real64, real32, int64, int32 or logical'
    end select
  end function

  !> One that is compiled in, so that the branches that it rules out cost nothing.
  type(seamline_argument) function seamline_option(name, number) result(made)
    character(*), intent(in) :: name
    class(*), intent(in) :: number
    made = seamline_value(name, number)
    made%c%option = 1
  end function

  !> For `reduce`: the sum, the least or the greatest of the terms given to `name.add(x)`.
  type(seamline_argument) function seamline_sum_of(name) result(made)
    character(*), intent(in) :: name
    made = called(name, c_argument(kind=a_sum))
  end function

  type(seamline_argument) function seamline_min_of(name) result(made)
    character(*), intent(in) :: name
    made = called(name, c_argument(kind=a_min))
  end function

  type(seamline_argument) function seamline_max_of(name) result(made)
    character(*), intent(in) :: name
    made = called(name, c_argument(kind=a_max))
  end function

  !> Whether the arguments can be put in C's terms, in which they point into these.
  logical function listed(arguments, prelude, c, stat, errmsg)
    type(seamline_argument), intent(in), target :: arguments(:)
    type(seamline_cuda), intent(in), optional, target :: prelude
    type(c_argument), allocatable, intent(out) :: c(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: problem
    integer :: n
    problem = ''
    allocate (c(size(arguments) + merge(1, 0, present(prelude))))
    do n = 1, size(arguments)
      c(n) = arguments(n)%c
      c(n)%name = c_loc(arguments(n)%name)
      if (arguments(n)%problem /= '') &
        call note(problem, 'argument ' // decimal(n) // ' of the kernel ' // trim(arguments(n)%problem))
    end do
    if (present(prelude)) c(size(c)) = c_argument(kind=a_prelude, code=cuda_to_c(prelude))
    listed = .not. refused(problem, stat, errmsg)
  end function

  !> Queues `body` for every valid item (i, j, k) of the first field, in one launch for all of this
  !> rank's patches. `prelude` goes before it, and sees the options.
  subroutine parallel_for(body, arguments, prelude, stat, errmsg)
    type(seamline_cuda), intent(in), target :: body
    type(seamline_argument), intent(in), target :: arguments(:)
    type(seamline_cuda), intent(in), optional, target :: prelude
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_argument), allocatable :: c(:)
    if (.not. listed(arguments, prelude, c, stat, errmsg)) return
    call check(seamline_parallel_for(cuda_to_c(body), size(c, kind=c_int64_t), c), stat, errmsg)
  end subroutine

  !> Compiles a loop or a reduction without running it. That needs NVRTC, but no GPU, and the fields
  !> may be on the host.
  subroutine check_kernel(body, arguments, prelude, stat, errmsg)
    type(seamline_cuda), intent(in), target :: body
    type(seamline_argument), intent(in), target :: arguments(:)
    type(seamline_cuda), intent(in), optional, target :: prelude
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_argument), allocatable :: c(:)
    if (.not. listed(arguments, prelude, c, stat, errmsg)) return
    call check(seamline_check_kernel(cuda_to_c(body), size(c, kind=c_int64_t), c), stat, errmsg)
  end subroutine
end module
