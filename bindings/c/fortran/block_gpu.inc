! A block's GPU: whether there is one, where fields live, the solver's stream, and reductions.

  logical function has_gpu()
    has_gpu = seamline_has_gpu() /= 0
  end function

  !> Chooses where Seamline allocates the fields over grids and points that are declared from here
  !> on, unless they give `side`.
  subroutine allocate_on(self, side, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(in) :: side
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_allocate_on(self%handle, side), stat, errmsg)
  end subroutine

  !> Names the CUDA stream on which the solver uses its fields, for Seamline to work on too. It
  !> stays valid until it is replaced or the block finishes.
  subroutine stream_pointer(self, stream, stat, errmsg)
    class(seamline_block), intent(in) :: self
    type(c_ptr), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_set_stream(self%handle, stream), stat, errmsg)
  end subroutine

  !> The same for an integer as wide as an address, such as one of `cuda_stream_kind`.
  subroutine stream_integer(self, stream, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer(c_intptr_t), intent(in) :: stream
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call stream_pointer(self, transfer(stream, c_null_ptr), stat, errmsg)
  end subroutine

  !> Waits for the work that Seamline has queued on the GPU.
  subroutine gpu_wait(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_gpu_wait(self%handle), stat, errmsg)
  end subroutine

  function gpu_counts(self, stat, errmsg) result(counts)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_counts) :: counts
    call check(seamline_gpu_counts(self%handle, counts), stat, errmsg)
  end function

  !> Runs `body` once for each item of the first field on all ranks, and gives the sums, minima and
  !> maxima that it adds to, in the order of the arguments. Collective.
  subroutine block_reduce(self, body, arguments, results, prelude, stat, errmsg)
    class(seamline_block), intent(in) :: self
    type(seamline_cuda), intent(in), target :: body
    type(seamline_argument), intent(in), target :: arguments(:)
    real(c_double), intent(out) :: results(:)
    type(seamline_cuda), intent(in), optional, target :: prelude
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_argument), allocatable :: c(:)
    results = 0
    if (.not. listed(arguments, prelude, c, stat, errmsg)) return
    call check(seamline_reduce(self%handle, cuda_to_c(body), size(c, kind=c_int64_t), c, &
      size(results, kind=c_int64_t), results), stat, errmsg)
  end subroutine
