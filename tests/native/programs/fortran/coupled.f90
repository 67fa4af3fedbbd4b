! Parameters and every kind of link, against the Rust block of features.rs.
include 'checks.f90'

module procedures
  use checks
  use seamline
  implicit none
contains
  !> What both sides write in a window, and with 0 before the first.
  pure integer function value(i, j, window)
    integer, intent(in) :: i, j, window
    value = 1000 * (i + 10 * j + 100 * window)
  end function

  !> From cells that count from 1 to the source's, which count from 0. The top row has no donor.
  function mirror(site) result(donor)
    type(seamline_site), intent(in) :: site
    type(seamline_donor) :: donor
    call expect(site%zone == 1 .and. site%part == 1, 'the zone and the part of a site')
    if (site%index(2) < 6) donor = seamline_donor([8 - site%index(1), site%index(2) - 1])
  end function

  subroutine push(values, target)
    type(seamline_view), intent(in) :: values, target
    real(real64), pointer :: pressure(:, :)
    real(real32), pointer :: force(:, :, :)
    call values%array(pressure)
    call target%array(force)
    associate (lo => target%lo, hi => target%hi)
      force(lo(1):hi(1), lo(2):hi(2), 3) = real(-2 * pressure(lo(1):hi(1), lo(2):hi(2)), real32)
    end associate
  end subroutine
end module

program coupled
  use procedures
  implicit none
  type(seamline_block) :: block
  type(seamline_grid) :: grid, from_one, rows, points
  type(seamline_field) :: kilo, mirrored, tabled, force, staged, height, column, global
  type(seamline_patch), allocatable :: mine(:)
  type(seamline_site), allocatable :: sites(:)
  type(seamline_donor), allocatable :: donors(:)
  type(seamline_step) :: step
  real(real64), allocatable, target :: even(:, :), odd(:, :)
  integer(int64), allocatable, target :: columns(:, :, :)
  integer(int64), allocatable :: ids(:)
  integer(int32), target :: level = -1
  integer :: rank, ranks, first, last, i, j, window

  call block%join()
  rank = block%rank()
  ranks = block%size()
  call check_params()

  grid = block%grid([8, 6], lo=[0, 0], max_patch_shape=[4, 2])
  from_one = block%grid([8, 6], max_patch=5)
  kilo = block%field('kilo', grid, ghosts=1, units='kPa', pad_rows=8)
  mirrored = block%field('mirrored', from_one, units='Pa')
  tabled = block%field('tabled', from_one, units='Pa')
  force = block%field('force', grid, seamline_real32, components=3, ghosts=1)
  staged = block%field('staged', grid, units='Pa')
  call block%map('mirror', mirror)
  call block%transfer('push', push)
  sites = [((seamline_site([i, j]), i = 1 + rank, 8, ranks), j = 1, 6)]
  donors = [((seamline_donor([i - 1, 6 - j]), i = 1 + rank, 8, ranks), j = 1, 6)]
  call block%map('table', sites, donors)

  ! Rows of the solver's own, of which the seventh rank has none.
  first = (6 * rank + ranks - 1) / ranks
  last = (6 * (rank + 1) + ranks - 1) / ranks - 1
  allocate (mine(merge(1, 0, last >= first)), source=seamline_patch([0, first], [7, last]))
  allocate (even(-1:8, first - 1:last + 1), odd(-1:8, first - 1:last + 1), source=0.0_real64)
  rows = block%grid([8, 6], lo=[0, 0], patches=mine)
  height = block%field('height', rows, even, ghosts=1, units='m')

  ids = [(int(i, int64), i = 10 - rank, 0, -ranks)]
  allocate (columns(4, 2, (size(ids) + 3) / 4), source=-1_int64)
  points = block%points(ids, nproma=4)
  column = block%field('column', points, columns, components=2)
  global = block%global('level', level)

  window = 0
  call write_height(even)
  do while (block%next_step(step))
    call check_targets()
    window = window + 1
    call expect(step%window == window .and. near(step%t, window - 1) .and. near(step%dt, 1), 'step')
    if (mod(window, 2) == 1) then
      call height%rebind(odd)
      call write_height(odd)
      call block%exchange('stage')
    else
      call height%rebind(even)
      call block%start_exchange('stage')
      call write_height(even)
      call block%finish_exchange('stage')
    end if
    call check_staged()
  end do
  call check_targets()
  call expect(window == 3, 'three windows')
  call check_header()
  if (rank == 0) print '(a, i0)', 'checked on ', ranks
  call block%finish()

contains

  subroutine check_params()
    real(real64) :: rate, extents(2)
    real(real32) :: single
    integer(int64) :: long, longs(2)
    integer :: count, shape(2)
    logical :: on, flags(2)
    character(:), allocatable :: word
    character(3) :: words(2)
    call block%param('rate', rate, default=9.0_real64)
    call block%param('rate', single)
    call expect(near(2 * rate, 5) .and. near(2.0_real64 * single, 5), 'reals')
    call block%param('count', count)
    call block%param('count', long)
    call block%param('on', on)
    call expect(count == 7 .and. long == 7 .and. on, 'integers and flags')
    call block%param('word', word)
    call expect(word == 'h' // char(195) // char(169) // 'llo' .and. len(word) == 6, 'text')
    call block%param('shape', shape)
    call block%param('shape', longs)
    call block%param('shape', extents)
    call expect(all(shape == [8, 6] .and. longs == shape .and. near(extents, shape)), 'lists')
    call block%param('flags', flags)
    call block%param('words', words)
    call expect(all(flags .eqv. [.true., .false.]) .and. all(words == ['a', 'b']), 'more lists')
    call block%param('absent', count, default=3)
    call block%param('absent', word, default='none')
    call block%param('absent', shape, default=4)
    call expect(count == 3 .and. word == 'none' .and. all(shape == 4), 'defaults')
    call expect(block%has_param('rate'), 'a given parameter')
    call expect(.not. block%has_param('absent'), 'an absent parameter')
    call expect(block%param_count() == 7, 'the count of parameters')
    call expect(block%param_name(1) == 'count', 'the first parameter')
    call expect(block%param_length('shape') == 2, 'the length of a list')
  end subroutine

  subroutine write_height(u)
    real(real64), intent(inout) :: u(-1:, first - 1:)
    do j = first, last
      u(0:7, j) = [(value(i, j, window), i = 0, 7)]
    end do
  end subroutine

  subroutine check_staged()
    type(seamline_patch) :: patch
    real(real64), pointer :: u(:, :)
    integer :: n
    do n = 1, grid%patch_count()
      patch = grid%patch(n)
      call staged%array(u, n, read_only=.true.)
      do j = patch%lo(2), patch%hi(2)
        call expect(all(near(u(:, j), [(value(i, j, window), i = patch%lo(1), patch%hi(1))])), 'staged')
      end do
    end do
  end subroutine

  subroutine check_targets()
    type(seamline_patch) :: patch
    real(real64), pointer :: u(:, :), v(:, :)
    real(real32), pointer :: f(:, :, :)
    integer :: n
    do n = 1, grid%patch_count()
      patch = grid%patch(n)
      call kilo%array(u, n, read_only=.true.)
      call force%array(f, n)
      call expect(all(lbound(u) == patch%lo(:2) - 1 .and. ubound(u) == patch%hi(:2) + 1), 'bounds')
      call expect(all(lbound(f) == [lbound(u), 1] .and. ubound(f) == [ubound(u), 3]), 'components')
      do j = patch%lo(2), patch%hi(2)
        do i = patch%lo(1), patch%hi(1)
          call expect(near(u(i, j), value(i, j, window) / 1000), 'units')
          call expect(all(nint(f(i, j, :)) == [0, 0, -2 * value(i, j, window)]), 'transfer')
        end do
      end do
    end do
    do n = 1, from_one%patch_count()
      call mirrored%array(u, n)
      call tabled%array(v, n)
      do j = lbound(u, 2), ubound(u, 2)
        do i = lbound(u, 1), ubound(u, 1)
          call expect(near(u(i, j), merge(value(8 - i, j - 1, window), 0, j < 6)), 'map function')
          call expect(near(v(i, j), value(i - 1, 6 - j, window)), 'map table')
        end do
      end do
    end do
    do n = 0, 4 * size(columns, 3) - 1
      associate (held => columns(mod(n, 4) + 1, :, n / 4 + 1))
        if (n < size(ids)) call expect(all(held == ids(n + 1) + [0, 20] + 100 * window), 'columns')
        if (n >= size(ids)) call expect(all(held == -1), 'the unused end of the last block')
      end associate
    end do
    call expect(level == window, 'global')
  end subroutine

  subroutine check_header()
    type(seamline_header) :: header
    type(seamline_traffic), allocatable :: traffic(:)
    header = kilo%header()
    call expect(header%name == 'kilo' .and. header%units == 'kPa', 'name and units')
    call expect(header%providers == 'rust.pressure' .and. near(header%time_stamp, 3), 'providers')
    header = height%header()
    call expect(header%customers == 'rust.height' .and. all(header%ghosts == [1, 1]), 'customers')
    allocate (traffic, source=block%traffic())
    call expect(any([(index(traffic(i)%link, 'level') > 0 .and. traffic(i)%bytes == 4 .and. &
      len(traffic(i)%route) > 0, i = 1, size(traffic))]), 'traffic')
  end subroutine
end program
