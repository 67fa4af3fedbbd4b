! Joining and leaving a job, and what a block knows of itself.

  !> Joins the job. `comm` holds the solver's own ranks, if it has already split them off.
  subroutine join_world(self, comm, stat, errmsg)
    class(seamline_block), intent(inout) :: self
    integer, intent(in), optional :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    if (present(comm)) then
      status = seamline_join_with_handle(comm, self%handle)
    else
      status = seamline_join(self%handle)
    end if
    if (.not. failed(status, stat, errmsg)) joined = self%handle
  end subroutine

#ifndef SEAMLINE_NO_MPI_F08
  subroutine join_f08(self, comm, stat, errmsg)
    class(seamline_block), intent(inout) :: self
    type(MPI_Comm), intent(in) :: comm
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call join_world(self, comm%MPI_VAL, stat, errmsg)
  end subroutine

  type(MPI_Comm) function comm_f08(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    comm_f08%MPI_VAL = comm(self, stat, errmsg)
  end function
#endif

  !> The block's ranks, to use in place of MPI_COMM_WORLD.
  integer function comm(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    comm = -1
    call check(seamline_comm_handle(self%handle, comm), stat, errmsg)
  end function

  !> Leaves the job, and frees every handle and the arrays that Seamline allocated.
  subroutine finish(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    status = seamline_finish(self%handle)
    if (status == seamline_ok) call forget_callbacks()
    call check(status, stat, errmsg)
  end subroutine

  !> Fails the run with the solver's own message, and without `stat` ends the program.
  subroutine fail(self, text, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: text
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(stat)) then
      call check(seamline_fail(self%handle, to_c(text)), stat, errmsg)
    else
      call report(seamline_error, trim(text))
    end if
  end subroutine

  function block_name(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: answer
    answer = from_c(seamline_name(self%handle))
    call check_query(stat, errmsg)
  end function

  !> The run directory.
  function output(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(:), allocatable :: answer
    answer = from_c(seamline_output(self%handle))
    call check_query(stat, errmsg)
  end function

  !> This rank's number in the block, from 0 as in MPI.
  function block_rank(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: answer
    answer = seamline_rank(self%handle)
    call check_query(stat, errmsg)
  end function

  function block_size(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: answer
    answer = seamline_size(self%handle)
    call check_query(stat, errmsg)
  end function

  function threads(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer :: answer
    answer = seamline_threads(self%handle)
    call check_query(stat, errmsg)
  end function

  function traffic(self, stat, errmsg) result(entries)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(seamline_traffic), allocatable :: entries(:)
    type(c_traffic) :: c
    integer(c_int64_t) :: count, n
    count = seamline_traffic_count(self%handle)
    call check_query(stat, errmsg)
    allocate (entries(count))
    do n = 1, count
      if (failed(seamline_traffic_entry(self%handle, n - 1, c), stat, errmsg)) return
      entries(n)%link = from_c(c%link)
      entries(n)%route = from_c(c%route)
      entries(n)%bytes = c%bytes
    end do
  end function
