! Block a refines the middle of the unit square by tags, and has particles there. Block b brings
! levels and arrays of its own. u = x + 2 y is linear, so every mean of it is exact. Every level
! counts i from 1. With `lo=[1, 0]`, every level counts j from 0.
include 'checks.f90'

program adaptive
  use checks
  use seamline
  implicit none
  type(seamline_block) :: block
  type(seamline_grid) :: base
  type(seamline_hierarchy) :: mesh
  type(seamline_field) :: u
  type(seamline_step) :: step

  call block%join()
  base = block%grid([8, 8], lo=[1, 0], lower=[0d0, 0d0], upper=[1d0, 1d0], max_patch=4)
  mesh = block%hierarchy(base, reshape([2, 2, 2], [3, 1]), stat=stat, errmsg=why)
  call refused('`ratios` is for 3 axes')
  if (block%name() == 'a') then
    mesh = block%hierarchy(base, [2], max_patch=4, buffer=0, blocking=2)
    call by_tags()
  else
    mesh = block%hierarchy(base, reshape([2, 2, 3, 1], [2, 2]))
    call expect(mesh%max_levels() == 3, 'the most levels')
    call expect(all(mesh%ratio(1) == [3, 1, 1]), 'the ratios')
    call by_own_levels()
  end if
  call block%finish()
  print '(a)', 'checked'

contains

  !> u on the cells `lo` to `hi` of a level.
  function linear(level, lo, hi)
    integer, intent(in) :: level, lo(:), hi(:)
    real(real64) :: linear(lo(1):hi(1), lo(2):hi(2))
    integer :: i, j
    forall (i = lo(1):hi(1), j = lo(2):hi(2)) linear(i, j) = (i - 0.5d0 + 2 * (j + 0.5d0)) / (8 * 2**level)
  end function

  !> Sets one level, ghosts included, to `scale` times u plus `offset`.
  subroutine set(field, level, scale, offset)
    type(seamline_field), intent(in) :: field
    integer, intent(in) :: level, scale, offset
    type(seamline_field) :: one
    real(real64), pointer :: p(:, :)
    integer :: n
    one = field%level(level)
    do n = 1, one%array_count()
      call one%array(p, n)
      p = scale * linear(level, lbound(p), ubound(p)) + offset
    end do
  end subroutine

  subroutine by_tags()
    type(seamline_field) :: old, tags, flux, fine, coarse
    type(seamline_flux_register) :: fluxes
    type(seamline_grid) :: grid
    type(seamline_zone) :: zone
    type(seamline_patch) :: patch
    real(real64), pointer :: p(:, :)
    integer :: n
    u = block%field('u', mesh, ghosts=1)
    old = block%field('old', mesh, ghosts=1)
    tags = block%field('tags', mesh)
    call set(u, 0, 1, 0)
    call set(old, 0, 0, 0)
    coarse = tags%level(0)
    do n = 1, coarse%array_count()
      call coarse%array(p, n)
      p(max(3, lbound(p, 1)):min(6, ubound(p, 1)), max(2, lbound(p, 2)):min(5, ubound(p, 2))) = 1
    end do
    call u%array(p, 1, stat=stat, errmsg=why)
    call refused('take one `level(n)`')
    call mesh%regrid(tags)
    call mesh%rebalance([(1d0 + 9 * block%rank(), n = 1, patches_on(0) + patches_on(1))])

    grid = mesh%level(1)
    zone = grid%zone(1)
    call expect(all(zone%lo == [1, 0, 0] .and. zone%hi == [16, 15, 0]), 'the cells of level 1')
    call expect(all(near(16 * grid%node([5, 4]), [4, 4, 0])), 'a node of level 1')
    call expect(all(grid%refinement() == [2, 2, 1]), 'its refinement')
    ! A quarter of the way from 0 to 4 u is u.
    call set(u, 0, 4, 0)
    fine = u%level(1)
    call expect(all([u%levels(), mesh%levels(), fine%level_number()] == [2, 2, 1]), 'the levels')
    call fine%fill_ghosts_between(old, 0.25d0)
    do n = 1, grid%patch_count()
      patch = grid%patch(n)
      call fine%array(p, n, read_only=.true.)
      call expect(all(patch%lo(:2) >= [5, 4] .and. patch%hi(:2) <= [12, 11]), 'a patch over the tags')
      call expect(all(lbound(p) == patch%lo(:2) - 1), 'its array')
      call expect(all(near(p - linear(1, lbound(p), ubound(p)), 0)), 'its values and ghosts')
    end do
    call u%average_down()
    coarse = u%level(0)
    call expect(near(coarse%sum(), (48 * 4 + 16) * 3 / 2), 'the mean on level 0')
    call set(u, 0, 1, 0)

    ! A flux of 1 on the fine level alone moves dt / dx = 2 between the coarse cells beside it.
    flux = block%field('flux', mesh, centring=seamline_faces)
    fluxes = block%flux_register('fluxes', old)
    call set(flux, 1, 0, 1)
    call fluxes%add(flux%level(1), 0.25d0)
    call fluxes%reflux(0)
    call expect(near(old%min(), -2), 'the refluxed cells')

    call particles()
    do while (block%next_step(step))
      call set(u, 0, int(step%window), 0)
      call set(u, 1, int(step%window), 0)
    end do
  end subroutine

  integer function patches_on(level)
    integer, intent(in) :: level
    type(seamline_grid) :: grid
    grid = mesh%level(level)
    patches_on = grid%patch_count()
  end function

  !> Each of the three ranks adds a particle of weight rank + 1 in the refined part, one to remove,
  !> and one to lose.
  subroutine particles()
    type(seamline_particles) :: ions, gas
    type(seamline_particle_patch), allocatable :: patches(:)
    type(seamline_column_header), allocatable :: columns(:)
    type(seamline_field) :: mass
    real(real64), target :: xy(2, 3), weights(3)
    real(real64), pointer :: x(:), y(:)
    real(real32), pointer :: seen(:)
    integer(int64) :: number
    integer :: n
    ions = block%particles('ions', mesh, 'weight, seen', types=[seamline_real64, seamline_real32])
    allocate (columns, source=ions%columns())
    call expect(columns(5)%name == 'seen' .and. columns(5)%type == seamline_real32, 'the columns')
    xy = reshape([0.375d0 + block%rank() / 8d0, 0.25d0, 0.1d0, 0.1d0, 0.5d0, 0.9d0], [2, 3])
    weights = [block%rank() + 1, 9, 9]
    call ions%add('position,weight', [seamline_array(xy)], stat=stat, errmsg=why)
    call refused('2 names of columns, but 1 arrays')
    call ions%add('x,y', [seamline_array(xy(1, :)), seamline_array(xy(2, :))], stat=stat, errmsg=why)
    call refused('array 1 is not contiguous')
    call ions%add('position', [seamline_array(xy(:, :0))])
    call ions%column('y', y)
    call expect(size(y) == 0, 'an empty column')
    call ions%add('position,weight', [seamline_array(xy), seamline_array(weights)])
    call ions%column('y', y)
    y = y + 0.25d0
    call ions%remove(y < 0.4d0)
    call ions%redistribute(number)
    call expect(all([number, ions%lost(), ions%count()] == 3), 'the counts')
    call expect(near(8 * ions%max('x'), 5), 'the greatest x')

    call ions%gather(u, 'seen', seamline_cloud_in_cell)
    call ions%sort()
    call ions%column('seen', x, stat=stat, errmsg=why)
    call refused('holds f32, not f64')
    call ions%column('seen', seen, read_only=.true.)
    call ions%column('x', x, read_only=.true.)
    call expect(near(ions%sum(seen - x), 3), 'the gathered values')
    allocate (patches, source=ions%patches())
    call expect(sum(patches%last - patches%first + 1) == ions%size(), 'the rows')
    do n = 1, size(patches)
      associate (cell => int(16 * x(patches(n)%first:patches(n)%last)) + 1)
        call expect(all(patches(n)%level == 1 .and. cell >= patches(n)%lo(1) .and. cell <= patches(n)%hi(1)), 'a patch')
      end associate
    end do

    mass = block%field('mass', mesh, extensive=seamline_equal)
    call ions%deposit('weight', mass, seamline_nearest)
    call ions%accumulate(field=mass, shape=seamline_nearest)
    gas = block%particles('gas', mesh, 'm,v')
    call gas%sample(mass, 'm', of_mass=0.5d0, momentum=mass, velocity='v', seed=7, made=number)
    call expect(near(gas%sum('v'), 18), 'the velocities')
    call expect(number == 2 * (6 + 3), 'the number sampled')
  end subroutine

  !> Each rank has half of level 0. The first has a fine patch too, which moves in each window.
  subroutine by_own_levels()
    real(real64), target, save :: coarse(8, 4, 2), fine(4, 4, 3)
    type(seamline_level_patch) :: patches(2)
    type(seamline_array) :: arrays(2)
    type(seamline_field) :: load, first
    integer :: rank, count, window
    rank = block%rank()
    count = 2 - rank
    patches = [seamline_level_patch(0, [1, 4 * rank], [8, 4 * rank + 3]), seamline_level_patch(1, [5, 4], [8, 7])]
    arrays = [seamline_array(coarse(:, :, 1)), seamline_array(fine(:, :, 1))]
    call mesh%set_levels(patches(:count))
    u = block%field('u', mesh, arrays(:count))
    load = block%field('load', base)
    arrays(1) = seamline_array(coarse(:, :, 2))
    call u%rebind(arrays(:count))
    do while (block%next_step(step))
      window = int(step%window)
      call expect(all(near(coarse(:, :, 2) - window * linear(0, patches(1)%lo, patches(1)%hi), 0)), 'level 0')
      if (rank == 0) call expect(all(near(fine(:, :, window) - window * linear(1, patches(2)%lo, patches(2)%hi), 0)), 'level 1')
      call expect(near(load%sum(), 6), 'the deposit of the link')
      first = u%level(1)
      patches(2) = seamline_level_patch(1, [5 + 2 * window, 4], [8 + 2 * window, 7])
      arrays(2) = seamline_array(fine(:, :, window + 1))
      call mesh%set_levels(patches(:count), [seamline_field_arrays(u, arrays(:count))])
      call first%fill_ghosts(stat=stat, errmsg=why)
      call refused('a regrid has replaced', seamline_bad_handle)
    end do
  end subroutine
end program
