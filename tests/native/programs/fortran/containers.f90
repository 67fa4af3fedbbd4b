! A container with a number in each cell, on both levels of a ring. Each cell holds its own index,
! and so each ghost its index within the period.
include 'checks.f90'

module numbered
  use checks
  use seamline
  implicit none

  type, extends(seamline_container) :: numbers
    integer(int32), allocatable :: cells(:)
    logical :: fails = .false.
  contains
    procedure :: make, size => bytes_for, pack => pack_numbers, unpack => unpack_numbers
  end type

contains

  subroutine make(self)
    class(numbers), intent(inout) :: self
    integer :: i
    allocate (self%cells(self%with_ghosts%lo(1):self%with_ghosts%hi(1)), source=-1)
    self%cells(self%patch%lo(1):self%patch%hi(1)) = [(i, i = self%patch%lo(1), self%patch%hi(1))]
  end subroutine

  integer(int64) function bytes_for(self, cells)
    class(numbers), intent(in) :: self
    type(seamline_patch), intent(in) :: cells
    bytes_for = 4 * size(self%cells(cells%lo(1):cells%hi(1)))
  end function

  subroutine pack_numbers(self, cells, bytes)
    class(numbers), intent(in) :: self
    type(seamline_patch), intent(in) :: cells
    integer(int8), intent(out) :: bytes(:)
    bytes = transfer(self%cells(cells%lo(1):cells%hi(1)), bytes)
  end subroutine

  subroutine unpack_numbers(self, arrival, bytes)
    class(numbers), intent(inout) :: self
    type(seamline_arrival), intent(in) :: arrival
    integer(int8), intent(in) :: bytes(:)
    integer :: n
    if (self%fails) call seamline_callback_fails('the numbers are full')
    do n = 0, size(bytes) / 4 - 1
      self%cells(arrival%place([arrival%packed%lo(1) + n])) = transfer(bytes(4 * n + 1:4 * n + 4), 0_int32)
    end do
  end subroutine
end module

program containers
  use numbered
  implicit none
  type(seamline_block) :: block
  type(seamline_hierarchy) :: mesh
  type(seamline_containers) :: set
  type(seamline_held), allocatable :: held(:)
  type(seamline_step) :: step
  type(numbers) :: mold
  integer :: n, i, rank

  call block%join()
  rank = block%rank()
  mold%fails = argument() == 'fails'
  mesh = block%hierarchy(block%grid([8], periodic=[.true.]), [3])
  call mesh%set_levels([seamline_level_patch(0, [4 * rank + 1], [4 * rank + 4]), &
    seamline_level_patch(1, [12 * rank + 1], [12 * rank + 12])])
  set = block%containers('numbers', mesh, mold, ghosts=[2], fixed=.true.)
  call set%fill_ghosts()
  allocate (held, source=set%list())
  call expect(size(held) == 2, 'a container on each level')
  do n = 1, size(held)
    select type (one => held(n)%container)
    type is (numbers)
      associate (period => 8 * 3**one%patch%level)
        call expect(all(one%cells == [(modulo(i - 1, period) + 1, i = period / 2 * rank - 1, period / 2 * (rank + 1) + 2)]), &
          'its cells and ghosts')
      end associate
      print '(a)', 'checked'
    end select
  end do
  do while (block%next_step(step))
  end do
  call block%finish()
end program
