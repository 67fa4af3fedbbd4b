! Binds one variant of `array` to a view.
    procedure, private :: NAMED(point)
    generic :: array => NAMED(point)
