//! How one index space lies in another: a signed permutation of the axes, and a shift.
//! Both always lead from the target to the source.

use std::array::from_fn;
use std::fmt;

use seamline_blocks::{Index, Region, Stagger};
use serde::{Deserialize, Serialize};

const AXIS_NAMES: [&str; 3] = ["i", "j", "k"];

/// Every order of the three axes.
pub(crate) const ORDERS: [[usize; 3]; 6] =
    [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// A signed permutation: the source axis that each target axis runs along, and in which direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Turn([i8; 3]);

/// A list of axes that is no signed permutation.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TurnError {
    /// A name other than `i`, `j` or `k`.
    #[error(
        "{0:?} is not an axis: write \"i\", \"j\" or \"k\", with \"-\" in front to run backwards"
    )]
    Unknown(String),
    /// The same source axis for two target axes.
    #[error("axis {0} is named twice")]
    Repeated(&'static str),
}

impl Turn {
    /// Every axis runs along itself.
    pub const IDENTITY: Self = Self([1, 2, 3]);

    /// Reads names such as `["-j", "i"]`. Target axes that are left out take the remaining source
    /// axes in order.
    pub fn parse(names: &[impl AsRef<str>]) -> Result<Self, TurnError> {
        Self::parse_for(names, 0..3)
    }

    /// As [`Turn::parse`], where the names belong to the given target axes.
    pub(crate) fn parse_for(
        names: &[impl AsRef<str>],
        mut targets: impl Iterator<Item = usize>,
    ) -> Result<Self, TurnError> {
        let mut known = [None; 3];
        for name in names.iter().map(AsRef::as_ref) {
            let bare = name.strip_prefix(['-', '+']).unwrap_or(name);
            let axis = AXIS_NAMES.iter().position(|known| *known == bare);
            let axis = axis.ok_or_else(|| TurnError::Unknown(name.to_owned()))?;
            let is_new = known.iter().flatten().all(|&(taken, _)| taken != axis);
            let target = targets.next().filter(|_| is_new);
            known[target.ok_or(TurnError::Repeated(AXIS_NAMES[axis]))?] =
                Some((axis, name.starts_with('-')));
        }
        Ok(Self::complete(known))
    }

    /// The turn with the known `(source axis, backwards)` pairs, which name distinct axes.
    pub(crate) fn complete(known: [Option<(usize, bool)>; 3]) -> Self {
        let mut free = (0..3).filter(|axis| known.iter().flatten().all(|(taken, _)| taken != axis));
        Self(known.map(|pair| {
            let (axis, backwards) = pair.or_else(|| Some((free.next()?, false))).expect("3 axes");
            (axis as i8 + 1) * if backwards { -1 } else { 1 }
        }))
    }

    /// All 48 signed permutations.
    pub fn all() -> impl Iterator<Item = Self> {
        ORDERS.into_iter().flat_map(|order| {
            (0..8).map(move |flips| {
                Self::complete(from_fn(|n| Some((order[n], flips >> n & 1 == 1))))
            })
        })
    }

    /// The source axis that target axis `axis` runs along.
    #[inline]
    pub fn axis(&self, axis: usize) -> usize {
        self.0[axis].unsigned_abs() as usize - 1
    }

    /// 1 if target axis `axis` runs forwards in the source, -1 if backwards.
    #[inline]
    pub fn sign(&self, axis: usize) -> i32 {
        self.0[axis].signum().into()
    }

    /// The source direction of a step in the target.
    #[inline]
    pub fn apply(&self, step: Index) -> Index {
        // Selected, not scattered: a store to a computed place would stall the next load.
        let along = |source: usize, n: usize| {
            if self.axis(n) == source { self.sign(n) * step[n] } else { 0 }
        };
        let total = |source| along(source, 0) + along(source, 1) + along(source, 2);
        [total(0), total(1), total(2)]
    }

    /// The turn from the source back to the target.
    pub fn inverse(&self) -> Self {
        let mut back = [0; 3];
        for axis in 0..3 {
            back[self.axis(axis)] = self.0[axis].signum() * (axis as i8 + 1);
        }
        Self(back)
    }

    /// The names of the axes, as [`Turn::parse`] reads them.
    pub fn names(&self) -> [String; 3] {
        from_fn(|n| format!("{}{}", if self.0[n] < 0 { "-" } else { "" }, AXIS_NAMES[self.axis(n)]))
    }
}

impl fmt::Display for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.names())
    }
}

/// The source index of every target index: `turn(index) + shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Transform {
    /// How the axes lie.
    pub turn: Turn,
    /// The source index of the target's origin.
    pub shift: Index,
}

impl Transform {
    /// Every index is its own source.
    pub const IDENTITY: Self = Self::shift([0; 3]);

    /// A plain translation.
    pub const fn shift(shift: Index) -> Self {
        Self { turn: Turn::IDENTITY, shift }
    }

    /// The transform with this turn that takes `target` to `source`.
    #[inline]
    pub fn through(turn: Turn, target: Index, source: Index) -> Self {
        let turned = turn.apply(target);
        Self { turn, shift: from_fn(|axis| source[axis] - turned[axis]) }
    }

    /// The source of one index.
    #[inline]
    pub fn apply(&self, index: Index) -> Index {
        let turned = self.turn.apply(index);
        from_fn(|axis| turned[axis] + self.shift[axis])
    }

    /// The source of a region that is not empty.
    #[inline(always)]
    pub fn image(&self, region: &Region) -> Region {
        if self.turn == Turn::IDENTITY {
            return region.shifted(self.shift);
        }
        Region::at(self.apply(region.lo)).hull(&Region::at(self.apply(region.hi)))
    }

    /// The transform of staggered items that goes with this transform of cells. Running backwards,
    /// the node below a cell is the node above its source.
    pub fn staggered(mut self, stagger: Stagger) -> Self {
        for axis in (0..3).filter(|&axis| stagger.is_nodal(axis) && self.turn.sign(axis) < 0) {
            self.shift[self.turn.axis(axis)] += 1;
        }
        self
    }

    /// The same transform between cells that are finer by `ratio`, given along the source's axes.
    pub fn refined(&self, ratio: Index) -> Self {
        let is_backwards = self.turn.apply([1; 3]).map(|step| step < 0);
        let shift =
            from_fn(|n| self.shift[n] * ratio[n] + i32::from(is_backwards[n]) * (ratio[n] - 1));
        Self { shift, ..*self }
    }

    /// The transform from the source back to the target.
    pub fn inverse(&self) -> Self {
        Self::through(self.turn.inverse(), self.shift, [0; 3])
    }

    /// This transform followed by `next`.
    pub fn then(&self, next: &Self) -> Self {
        let turn = Turn(from_fn(|n| self.turn.0[n].signum() * next.turn.0[self.turn.axis(n)]));
        Self { turn, shift: next.apply(self.shift) }
    }
}
