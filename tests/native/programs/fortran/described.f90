! Zones, weights, ghosts, slices, faces and points read back as they were declared.
include 'checks.f90'

module procedures
  use checks
  use seamline
  implicit none
contains
  function first_is_heavy(patch) result(cost)
    type(seamline_patch), intent(in) :: patch
    real(real64) :: cost
    call expect(patch%zone == 1 .and. patch%hi(1) == patch%lo(1) + 1, 'a weighed patch')
    cost = merge(1000, 1, patch%lo(1) == 1)
  end function

  !> Adds its own index to the value of each point.
  subroutine add_index(values, target)
    type(seamline_view), intent(in) :: values, target
    real(real64), pointer :: from(:, :), to(:, :)
    integer :: n
    call values%array(from)
    call target%array(to)
    do n = target%lo(1), target%hi(1)
      to(n, :) = from(n, :) + n
    end do
  end subroutine
end module

program described
  use procedures
  implicit none
  type :: storage
    real(real64), allocatable :: u(:, :)
  end type
  type(seamline_block) :: block
  type(seamline_step) :: step
  type(seamline_field) :: copy, indexed
  type(storage), allocatable, target :: old(:), new(:)
  integer, target :: table(2, 3)
  integer :: steps

  call block%join()
  call check_zones()
  call check_weights()
  call check_slices()
  call check_faces()
  call check_points()
  call check_globals()
  steps = 0
  do while (block%next_step(step, 0.4_real64))
    steps = steps + 1
  end do
  call expect(steps == 3, 'steps that are cut to land on the window')
  call expect(near(copy%sum(), 24 * 23), 'a link from a named component')
  call expect(near(indexed%min(), 1), 'a transfer counts points from 0')
  call expect(near(indexed%max(), 5), 'a transfer reaches the last point')
  if (block%rank() == 0) print '(a, i0)', 'checked on ', block%size()
  call block%finish()

contains

  !> A periodic zone and a plain one, in the solver's arrays, of which some ranks have none.
  subroutine check_zones()
    type(seamline_grid) :: grid
    type(seamline_zone) :: zone
    type(seamline_patch) :: patch
    type(seamline_field) :: field
    type(seamline_view) :: view
    integer :: n, i
    grid = block%grid([seamline_zone([-4, 2], [3, 3], periodic=[.true., .false.]), &
      seamline_zone([1, 1], [2, 2], lower=[1.0_real64, 0.0_real64], upper=[5.0_real64, 2.0_real64])], &
      max_patch=4)
    call expect(grid%zone_count() == 2, 'zones')
    zone = grid%zone(1)
    call expect(all(zone%lo == [-4, 2, 0] .and. zone%hi == [3, 3, 0]) .and. zone%periodic(1), 'a zone')
    call expect(all(near(grid%node([2, 3], zone=2), [3, 2, 0])), 'a node of a uniform zone')
    allocate (old(grid%patch_count()))
    do n = 1, size(old)
      patch = grid%patch(n)
      allocate (old(n)%u(patch%lo(1) - 1:patch%hi(1) + 1, patch%lo(2):patch%hi(2)), source=99.0_real64)
    end do
    new = old
    field = block%field('zoned', grid, [(seamline_array(old(n)%u), n = 1, size(old))], ghosts_per_axis=[1, 0])
    call field%rebind([(seamline_array(new(n)%u), n = 1, size(new))])
    do n = 1, size(new)
      view = field%view(n)
      patch = grid%patch(n)
      call expect(all(view%lo == patch%lo .and. view%hi == patch%hi) .and. view%zone == patch%zone, 'view')
      do i = view%lo(1), view%hi(1)
        new(n)%u(i, :) = i + 10 * (view%zone - 1)
      end do
    end do
    call field%fill_ghosts()
    do n = 1, size(new)
      patch = grid%patch(n)
      call expect(all(near(old(n)%u, 99)), 'the arrays before a rebind')
      do i = patch%lo(1) - 1, patch%hi(1) + 1, patch%hi(1) - patch%lo(1) + 2
        call expect(all(near(new(n)%u(i, :), merge(modulo(i + 4, 8) - 4, 99, patch%zone == 1))), 'ghosts')
      end do
    end do
    call expect(near(field%sum(), 2 * (-4 + 23)), 'sum')
    call expect(near(field%min(), -4), 'min')
    call expect(near(field%max(), 12), 'max')
  end subroutine

  subroutine check_weights()
    type(seamline_grid) :: grid
    type(seamline_patch) :: patch
    integer :: n, count
    grid = block%grid([24], max_patch=2, weight=first_is_heavy)
    count = grid%patch_count()
    do n = 1, count
      patch = grid%patch(n)
      if (patch%lo(1) == 1) call expect(count == merge(12, 1, block%size() == 1), 'a heavy patch is alone')
    end do
  end subroutine

  subroutine check_slices()
    type(seamline_grid) :: grid
    type(seamline_field) :: field, part
    type(seamline_field), allocatable :: group(:)
    type(seamline_header) :: header
    real(real64), pointer :: whole(:, :, :, :, :), some(:, :, :, :, :), one(:, :, :, :)
    integer :: n, a, b
    grid = block%grid([4, 3, 2], max_patch=2)
    field = block%field('tensor', grid, extra_shape=[2, 3], ghosts=1, pad_rows=8, groups='state,all')
    copy = block%field('copy', grid, groups='state')
    do n = 1, field%array_count()
      call field%array(whole, n)
      do concurrent (a = 1:2, b = 1:3)
        whole(:, :, :, a, b) = 10 * a + b
      end do
      part = field%slice(2, 3, axis=2)
      call part%array(some, n)
      call expect(all(lbound(some) == lbound(whole)), 'the bounds of a slice')
      call expect(all(near(some, nint(whole(:, :, :, :, 2:3)))), 'a slice')
      part = field%component(2)
      call part%array(one, n)
      call expect(all(near(one, nint(whole(:, :, :, 2, :)))), 'a component')
    end do
    part = field%component(2)
    part = part%component(3)
    part = part%named('corner')
    call expect(near(part%max(), 23), 'a named component')
    allocate (group, source=block%group('state'))
    call expect(size(group) == 2, 'the size of a group')
    header = group(2)%header()
    call expect(header%name == 'tensor' .and. all(header%extra_shape == [2, 3]), 'a member of a group')
    part = field%read_only()
    header = part%header()
    call expect(header%read_only, 'read only')
  end subroutine

  subroutine check_faces()
    type(seamline_grid) :: grid
    type(seamline_field) :: faces, part
    type(seamline_header) :: header
    type(seamline_view) :: view
    real(real64), pointer :: p(:, :)
    integer :: n
    grid = block%grid([4, 3], periodic=[.false., .false.])
    faces = block%field('faces', grid, centring=seamline_faces, aligned=.true., flux=.true., &
      positive=seamline_down)
    do n = 1, faces%array_count()
      view = faces%view(n)
      call view%array(p)
      call expect(view%part == n .and. all(ubound(p) == merge([5, 3], [4, 4], n == 1)), 'faces')
      p = n
    end do
    header = faces%header()
    call expect(header%aligned .and. header%flux .and. header%positive == seamline_down, 'flags')
    part = faces%part(2)
    header = part%header()
    call expect(header%centring == seamline_face .and. header%axis == 2, 'a part')
    call expect(near(part%sum(), 2 * 16), 'the sum of a part')
    part = block%field('edges', grid, centring=seamline_edge, axis=2)
    do n = 1, part%array_count()
      call part%array(p)
      call expect(all(ubound(p) == [5, 3]), 'edges along one axis')
    end do
    part = block%field('nodes', grid, centring=seamline_node)
    do n = 1, part%array_count()
      call part%array(p)
      call expect(all(lbound(p) == 1 .and. ubound(p) == [5, 4]), 'nodes')
    end do
  end subroutine

  !> The second rank has no points.
  subroutine check_points()
    type(seamline_grid) :: points
    type(seamline_field) :: field
    real(real64), pointer :: plain(:, :), blocked(:, :, :)
    real(real64), allocatable :: xy(:, :), xyz(:, :)
    integer, allocatable :: ids(:)
    integer :: n, count, holders
    count = merge(0, 5, block%rank() == 1)
    holders = max(1, block%size() - 1)
    allocate (ids, source=[(100 * block%rank() + n, n = 1, count)])
    allocate (xy(2, count), source=7.0_real64)
    points = block%points(ids, coords=xy)
    call expect(points%point_count() == count, 'the count of points')
    call expect(all(points%ids() == ids), 'ids')
    allocate (xyz, source=points%coords())
    call expect(size(xyz, 2) == count .and. all(near(xyz(:2, :), 7)) .and. all(near(xyz(3, :), 0)), 'coords')
    field = block%field('plain', points, components=2)
    call field%array(plain)
    call expect(all(shape(plain) == [count, 2] .and. lbound(plain) == 1), 'the bounds of points')
    plain = 1
    call expect(near(field%sum(), 10 * holders), 'the sum of points')
    indexed = block%field('indexed', points, components=2)
    call block%transfer('add-index', add_index)
    points = block%points(ids, nproma=4)
    call expect(points%nproma() == 4, 'nproma')
    field = block%field('blocked', points, components=3)
    call field%array(blocked)
    call expect(all(shape(blocked) == [4, 3, (count + 3) / 4] .and. lbound(blocked) == 1), 'blocks')
    do n = 1, size(blocked, 3)
      blocked(:, :, n) = n
    end do
    call expect(near(field%sum(), 3 * (4 + 2) * holders), 'the sum of blocks')
    if (count > 0) then
      call field%array(plain, 2)
      call expect(all(lbound(plain) == [5, 1] .and. ubound(plain) == [5, 3]), 'the bounds of one block')
      call expect(all(near(plain, 2)), 'the values of one block')
    end if
    field = block%field('short', block%points(ids, nproma=8), components=3)
    call field%array(blocked)
    blocked = 1
    call expect(all(shape(blocked) == [8, 3, min(count, 1)]), 'fewer points than a block')
    call expect(near(field%sum(), 15 * holders), 'the sum of a short block')
  end subroutine

  subroutine check_globals()
    type(seamline_field) :: field
    integer, pointer :: p(:, :)
    real(real64), pointer :: scalar
    real(real64) :: got
    table = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    field = block%global('table', table, extra_shape=[2, 3])
    call field%array(p)
    call expect(associated(p, table), 'a global array')
    field = block%allocate_global('scalar')
    call field%array(scalar)
    scalar = 4
    call field%get(got)
    call expect(near(got, 4), 'a pointer to a global value')
  end subroutine
end program
