! Both blocks of the cases in meshes.rs: maps by position and by rows, and a window that repeats.
include 'checks.f90'

program meshes
  use checks
  use seamline
  implicit none
  real(real64), parameter :: xy(2, 4) = reshape([0, 0, 1, 0, 1, 1, 0, 1], [2, 4])
  type(seamline_block) :: block
  type(seamline_field) :: field
  type(seamline_step) :: step

  call block%join()
  if (argument() == 'iterate') then
    call iterate()
  else if (block%name() == 'a') then
    call moves_and_mistakes()
    call source()
  else
    call receive()
  end if
  print '(a)', 'checked'
  call block%finish()

contains

  subroutine moves_and_mistakes()
    type(seamline_grid) :: grid
    type(seamline_nodes) :: nodes(2)
    integer :: i, j
    grid = block%points([1, 2, 3, 4], xy, triangles=reshape([1, 2, 3], [1, 3]), stat=stat, errmsg=why)
    call refused('`triangles` must have the shape (3, n), not (1, 3)')
    grid = block%points([1, 2, 3, 4], xy)
    call block%move_to(grid, transpose(xy), stat, why)
    call refused('`coords` must have the shape (1 to 3, ')
    call block%move_to(grid, xy(:, :3), stat, why)
    call refused('3 positions')
    field = block%field('f', grid, extensive=seamline_add, density=.true., stat=stat, errmsg=why)
    call refused('not both')
    call block%map_rows('r', [1, 2], [1], [1.0_real64], stat, why)
    call refused('2 targets, 1 sources and 1 weights')

    allocate (nodes(1)%xyz(3, 3, 2, 1))
    do concurrent (i = 1:3, j = 1:2)
      nodes(1)%xyz(:, i, j, 1) = [i, j, 0]
    end do
    nodes(2)%xyz = nodes(1)%xyz + 10
    grid = block%grid(nodes)
    nodes(2)%xyz = 2 * nodes(2)%xyz
    call block%move_to(grid, nodes)
    call expect(all(near(grid%node([3, 1], zone=2), [26, 22, 20])), 'a moved node')
    call block%move_to(grid, nodes(:1), stat, why)
    call refused('has 2 zones, but was given the nodes of 1')
    nodes(2)%xyz = reshape(nodes(2)%xyz, [3, 2, 3, 1])
    call block%move_to(grid, nodes, stat, why)
    call refused('the nodes of zone 2 must have the shape (3, 3, 2, 1)')
  end subroutine

  subroutine source()
    integer, parameter :: halves(3, 0:1) = reshape([1, 2, 3, 1, 3, 4], [3, 2])
    real(real64), target, save :: height(4) = [1, 3, 6, 4], force(4) = 1, label(4) = [1, 2, 3, 4]
    real(real64), target, save :: heat(4) = [8, 4, 4, 2], area(4) = [0.25, 0.5, 0.75, 0.5], along(2) = [0, 4]
    real(real64), target, save :: cells(3, 2) = reshape([0, 1, 2, 3, 4, 5], [3, 2])
    integer, target, save :: wet(4) = [1, 1, 1, 0]
    type(seamline_grid) :: square, line
    type(seamline_header) :: header
    integer :: rank
    rank = block%rank()
    square = block%points([1, 2, 3, 4], xy, triangles=halves(:, rank:rank))
    line = block%points([1_int64, 2_int64], xy(:, :2), segments=reshape([1_int64, 2_int64], [2, 1]))
    field = block%field('height', square, height)
    field = block%field('along', line, along)
    field = block%field('cells', block%grid([3, 2]), cells)
    field = block%field('wet', square, wet)
    field = block%field('area', square, area)
    field = block%field('force', square, force, extensive=seamline_add)
    header = field%header()
    call expect(header%extensive == seamline_add .and. header%mask == '' .and. header%rollback, 'force')
    field = block%field('label', square, label, mask='wet')
    header = field%header()
    call expect(header%mask == 'wet' .and. .not. header%density, 'label')
    field = block%field('heat', square, heat, density=.true., areas='area', rollback=.false.)
    header = field%header()
    call expect(header%areas == 'area' .and. header%density .and. .not. header%rollback, 'heat')
    do while (block%next_step(step))
      call expect(step%iteration == 1, 'one try')
    end do
  end subroutine

  subroutine receive()
    real(real64), target, save :: height(1), along(1), force(1), label(1), heat(1), picked(1), area(1) = 2
    type(seamline_grid) :: point
    integer :: n
    n = merge(1, 0, block%rank() == 0)
    point = block%points(spread(7, 1, n), spread([0.25_real64, 0.625_real64], 2, n))
    field = block%field('height', point, height)
    field = block%field('along', point, along)
    field = block%field('force', point, force, extensive=seamline_equal)
    field = block%field('label', point, label)
    field = block%field('area', point, area)
    field = block%field('heat', point, heat, density=.true., areas='area')
    field = block%field('picked', point, picked)
    call block%map_rows('rows', [7], [merge(1, 5, n == 1)], [merge(0.5_real64, 2.0_real64, n == 1)])

    call block%start()
    call expect(n == 0 .or. all(near([8 * height, along, 2 * picked], [27, 1, 21])), 'the first places')
    call expect(n == 0 .or. all(near([force, label, heat], [8, 1, 4])), 'amounts and masks')
    call block%move_to(point, spread([0.75_real64, 0.25_real64], 2, n))
    call expect(all(near(4 * pack(point%coords(), .true.), pack(spread([3, 1, 0], 2, n), .true.))), 'coords')
    call block%map_rows('rows', spread(7_int64, 1, n), spread(2_int64, 1, n), spread(1.0_real64, 1, n))
    call block%replan('probe')
    call block%replan('picks')
    call block%advance(1.0_real64)
    call expect(n == 0 .or. all(near([4 * height, picked], [13, 2])), 'the second places')
    call block%advance(1.0_real64)
  end subroutine

  subroutine iterate()
    real(real64), target, save :: x = 0, y = 0, clock = 0, windows = 0, tries = 0
    integer :: steps
    field = block%global('x', x)
    field = block%global('y', y)
    field = block%global('clock', clock)
    field = block%global('windows', windows)
    field = block%global('tries', tries, rollback=.false.)
    call block%repeatable()
    steps = 0
    do while (block%next_step(step))
      steps = steps + 1
      call expect(step%iteration == block%iteration(), 'the iteration')
      call expect(near(windows, int(step%window) - 1), 'the rollback')
      call expect(step%window > 1 .or. step%iteration == steps, 'the count of iterations')
      if (block%name() == 'a') then
        x = y / 2 + step%window
        clock = step%t + step%dt
      else
        y = x / 2
        call block%read_at(step%t + 0.25_real64)
        call expect(near(4 * (clock - step%t), 1), 'a time inside the window')
      end if
      windows = windows + 1
      tries = tries + 1
    end do
    call expect(all(near([x, y, windows, tries], [4, 2, 3, steps])) .and. steps > 3, 'the fixed point')
  end subroutine
end program
