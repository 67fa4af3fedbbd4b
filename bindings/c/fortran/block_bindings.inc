! Binds the procedures of block_variant.inc to a block.
#if AXES > 0
    procedure, private :: NAMED(wrap)
    generic :: field => NAMED(wrap)
#endif
#if AXES <= 3
    procedure, private :: NAMED(global)
    generic :: global => NAMED(global)
#endif
