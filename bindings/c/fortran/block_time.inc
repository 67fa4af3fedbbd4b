! The time calls, the loop over steps, reports, manual exchanges, and new plans.

  !> Starts the run, or reports `step` as taken. Then makes `step` the next, of at most `dt` or
  !> else a whole window. It is false at the end of the run, and on an error.
  logical function next_step(self, step, dt, stat, errmsg)
    class(seamline_block), intent(in) :: self
    type(seamline_step), intent(inout) :: step
    real(c_double), intent(in), optional :: dt
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    if (present(dt)) then
      next_step = seamline_next_step(self%handle, dt, step) /= 0
    else
      next_step = seamline_next_window(self%handle, step) /= 0
    end if
    call check_query(stat, errmsg)
  end function

  !> Promises, before the start, that the solver can compute a window again, as [[iterate]] needs.
  subroutine repeatable(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_repeatable(self%handle), stat, errmsg)
  end subroutine

  subroutine start(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_start(self%handle), stat, errmsg)
  end subroutine

  function running(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    logical :: answer
    answer = seamline_running(self%handle) /= 0
    call check_query(stat, errmsg)
  end function

  !> The time left in this window, which is the longest step.
  function max_dt(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: answer
    answer = seamline_max_dt(self%handle)
    call check_query(stat, errmsg)
  end function

  subroutine advance(self, dt, stat, errmsg)
    class(seamline_block), intent(in) :: self
    real(c_double), intent(in) :: dt
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_advance(self%handle, dt), stat, errmsg)
  end subroutine

  function block_time(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    real(c_double) :: answer
    answer = seamline_time(self%handle)
    call check_query(stat, errmsg)
  end function

  !> The window that is being computed, counted from 1.
  function window(self, stat, errmsg) result(answer)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_int64_t) :: answer
    answer = seamline_window(self%handle)
    call check_query(stat, errmsg)
  end function

  !> Which try at this window is being computed, counted from 1.
  integer function iteration(self, stat, errmsg)
    class(seamline_block), intent(in) :: self
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    iteration = seamline_iteration(self%handle)
    call check_query(stat, errmsg)
  end function

  !> Sets the targets of `time = "linear"` links to their values at a time in this window.
  subroutine read_at(self, t, stat, errmsg)
    class(seamline_block), intent(in) :: self
    real(c_double), intent(in) :: t
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_read_at(self%handle, t), stat, errmsg)
  end subroutine

  !> Has the link of this name take new positions, masks, areas or rows at its next exchange.
  subroutine replan(self, link, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: link
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_replan(self%handle, to_c(link)), stat, errmsg)
  end subroutine

  !> Publishes a number for those who watch the run. Only the first rank's calls count.
  subroutine report_r64(self, name, value, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_report(self%handle, to_c(name), value), stat, errmsg)
  end subroutine

  subroutine report_r32(self, name, value, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    real(c_float), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report_r64(self, name, real(value, c_double), stat, errmsg)
  end subroutine

  subroutine report_i32(self, name, value, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: value
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call report_r64(self, name, real(value, c_double), stat, errmsg)
  end subroutine

  subroutine exchange(self, name, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_exchange(self%handle, to_c(name)), stat, errmsg)
  end subroutine

  subroutine start_exchange(self, name, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_start_exchange(self%handle, to_c(name)), stat, errmsg)
  end subroutine

  subroutine finish_exchange(self, name, stat, errmsg)
    class(seamline_block), intent(in) :: self
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    call check(seamline_finish_exchange(self%handle, to_c(name)), stat, errmsg)
  end subroutine
