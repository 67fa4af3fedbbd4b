! Adds one variant to the generic `seamline_array`.
  interface seamline_array
    module procedure NAMED(locate)
  end interface
