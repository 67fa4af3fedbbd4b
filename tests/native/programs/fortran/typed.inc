! The check of one type. Its host declares `own`, `scalar`, `got`, `p`, `code` and `tag`.
    type(seamline_field) :: made, wrapped, global
    type(seamline_header) :: header
    integer :: n
    made = block%field('made_' // tag, cut, code)
    do n = 1, made%array_count()
      call made%array(p, n)
      p = 3
    end do
    own = 5
    wrapped = block%field('own_' // tag, whole, own)
    header = wrapped%header()
    call expect(header%type == code, 'the type of ' // tag)
    call expect(near(made%sum(), 3 * 24), 'the sum of allocated ' // tag)
    call expect(near(wrapped%sum(), 5 * 24), 'the sum of wrapped ' // tag)
    global = block%global('scalar_' // tag, scalar)
    got = 9
    call global%set(got)
    call expect(int(scalar) == 9, 'a wrapped global of ' // tag)
    global = block%allocate_global('global_' // tag, code)
    call global%set(scalar)
    got = 0
    call global%get(got)
    call expect(int(got) == 9, 'an allocated global of ' // tag)
