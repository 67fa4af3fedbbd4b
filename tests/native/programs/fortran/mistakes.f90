! Plays the scene that its argument names: mistakes that are refused, or one that ends the job.
include 'checks.f90'

module faulty
  use checks
  use seamline
  implicit none
contains
  function map(site) result(donor)
    type(seamline_site), intent(in) :: site
    type(seamline_donor) :: donor
    donor = seamline_donor([site%index(1)])
    if (argument() == 'map') call seamline_callback_fails('no donors today')
  end function

  subroutine apply(values, target)
    type(seamline_view), intent(in) :: values, target
    real(real64), pointer :: from(:), to(:)
    real(real32), pointer :: single(:)
    if (argument() == 'transfer') call seamline_callback_fails('the table is exhausted')
    if (argument() == 'type') call values%array(single)
    call values%array(from)
    call target%array(to)
    to(target%lo(1):target%hi(1)) = from(target%lo(1):target%hi(1))
  end subroutine
end module

program mistakes
  use faulty
  implicit none
  type(seamline_block) :: block
  type(seamline_grid) :: grid, other
  type(seamline_field) :: u, v, f, unset
  type(seamline_step) :: step
  type(seamline_header) :: header
  type(seamline_view) :: view
  real(real64), target :: own(4) = 1, long(5)
  real(real32), target :: singles(4)
  real(real64), pointer :: p(:)
  real(real32), pointer :: single(:)
  real(real64) :: x
  integer :: n

  if (argument() == 'refusals') then
    grid = block%grid([4], stat=stat, errmsg=why)
    call refused('never set', seamline_bad_handle)
  end if
  call block%join()
  grid = block%grid([4], lo=[0])
  u = block%field('u', grid, own)
  v = block%field('v', grid)
  call block%map('map', map)
  call block%transfer('transfer', apply)
  if (argument() == 'refusals') call before_the_start()
  if (argument() == 'unchecked') call unset%fill_ghosts()
  if (argument() == 'argument') other = block%grid([4], periodic=[.true., .true.])
  do while (block%next_step(step))
    if (argument() == 'fail') call block%fail('the mesh is tangled')
    if (argument() == 'fail-stat') then
      call block%fail('the mesh is folded', stat)
      stop
    end if
    if (argument() == 'early') exit
  end do
  call block%finish()
  if (argument() == 'stale') x = u%sum()
  call after_the_finish()
  print '(a)', 'all refused'

contains

  subroutine before_the_start()
    type(seamline_patch) :: patch
    type(seamline_nodes) :: nodes(1)
    character(:), allocatable :: text
    integer :: triple(3)
    call block%join(stat=stat, errmsg=why)
    call refused('join')
    call expect(block%rank() == 0, 'a second join leaves the block as it was')

    call block%param('missing', n, stat=stat, errmsg=why)
    call refused('params.missing')
    call block%param('word', n, default=1, stat=stat, errmsg=why)
    call refused('word')
    call block%param('pair', triple, stat=stat, errmsg=why)
    call refused('pair')
    call block%param('pair', text, stat=stat, errmsg=why)
    call refused('pair')
    text = block%param_name(3, stat, why)
    call refused('no number 3 among the 2 parameters', seamline_bad_argument)

    other = block%grid([2, 2, 2, 2], stat=stat, errmsg=why)
    call refused('1 to 3 axes, not 4')
    other = block%grid([4, 4], lo=[0], stat=stat, errmsg=why)
    call refused('`lo` is for 1 axes')
    other = block%grid([4], patches=[seamline_patch([1], [4], zone=2)], stat=stat, errmsg=why)
    call refused('no number 2 among the 1 zones')
    other = block%grid(nodes, stat=stat, errmsg=why)
    call refused('(3, ni, nj, nk)')
    other = block%points([1, 2], nproma=0, stat=stat, errmsg=why)
    call refused('`nproma` must be at least 1')
    patch = grid%patch(0, stat, why)
    call refused('no number 0')
    call block%map('uneven', [seamline_site([1]), seamline_site([2])], [seamline_donor([1])], stat, why)
    call refused('2 sites, but 1 donors')

    f = block%field('u', grid, stat=stat, errmsg=why)
    call refused('already has a field named "u"')
    f = block%field('w', grid, type=17, stat=stat, errmsg=why)
    call refused('17', seamline_bad_argument)
    f = block%field('w', grid, [seamline_array(singles)], type=seamline_real64, stat=stat, errmsg=why)
    call refused('f32')
    call u%rebind(singles, stat, why)
    call refused('f32')
    call u%rebind(long, stat, why)
    call refused('5')
    call u%array(single, stat=stat, errmsg=why)
    call refused('holds real64 in arrays of rank 1, but the pointer is to real32')
    call expect(.not. associated(single), 'a refused pointer is null')
    call u%array(p, 2, stat=stat, errmsg=why)
    call refused('no number 2 among the 1 arrays')
    call view%array(p, stat, why)
    call refused('never made')
    f = u%component(1, stat=stat, errmsg=why)
    call refused('0 extra axes')
    f = u%read_only()
    call f%array(p, stat=stat, errmsg=why)
    call refused('read')
    call f%array(p, read_only=.true.)
    call expect(associated(p, own), 'a pointer for reading')
    call f%free()
    call f%fill_ghosts(stat, why)
    call refused('handle', seamline_bad_handle)
    f = block%allocate_global('g')
    call f%get(n, stat, why)
    call refused('i32')
    call f%set(1.0_real32, stat, why)
    call refused('f32')
    other = u%grid()
    call other%free()
    n = other%patch_count(stat, why)
    call refused('handle', seamline_bad_handle)
  end subroutine

  subroutine after_the_finish()
    type(seamline_field), allocatable :: fields(:)
    type(seamline_traffic), allocatable :: traffic(:)
    call u%array(p, stat=stat, errmsg=why)
    call stale()
    call expect(.not. associated(p), 'a stale pointer is null')
    view = v%view(1, stat=stat, errmsg=why)
    call stale()
    call u%rebind(own, stat, why)
    call stale()
    x = u%sum(stat, why)
    call stale()
    header = u%header(stat, why)
    call stale()
    f = u%slice(1, 1, stat=stat, errmsg=why)
    call stale()
    f = block%field('late', grid, own, stat=stat, errmsg=why)
    call stale()
    call expect(size(grid%ids(stat, why)) == 0, 'stale ids')
    call stale()
    call expect(block%name(stat, why) == '', 'a stale name')
    call stale()
    call expect(.not. block%next_step(step, stat=stat, errmsg=why), 'a stale step')
    call stale()
    n = block%comm(stat, why)
    call stale()
    call block%param('word', n, default=1, stat=stat, errmsg=why)
    call stale()
    allocate (fields, source=block%group('any', stat, why))
    call stale()
    allocate (traffic, source=block%traffic(stat, why))
    call stale()
    call block%map('late', map, stat, why)
    call stale()
    call block%finish(stat, why)
    call stale()
  end subroutine

  subroutine stale()
    call refused('handle', seamline_bad_handle)
  end subroutine
end program
