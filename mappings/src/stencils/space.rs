//! Vectors and boxes. A bound over a box takes the same steps as the measure of one point, so that
//! rounding never lifts it above a point inside, and no search depends on what it pruned.

pub type Vector = [f64; 3];

#[inline(always)]
pub fn minus(a: Vector, b: Vector) -> Vector {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

#[inline(always)]
pub fn times(a: Vector, factor: f64) -> Vector {
    [a[0] * factor, a[1] * factor, a[2] * factor]
}

#[inline(always)]
pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
pub fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The square of a length.
#[inline(always)]
pub fn square(a: Vector) -> f64 {
    dot(a, a)
}

pub fn unit(a: Vector) -> Vector {
    times(a, 1.0 / square(a).sqrt())
}

/// One instruction, which `f64::min` is not.
#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// A box along the coordinate axes.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub lo: Vector,
    pub hi: Vector,
}

impl Bounds {
    pub const NOTHING: Self = Self { lo: [f64::INFINITY; 3], hi: [f64::NEG_INFINITY; 3] };
    pub const EVERYTHING: Self = Self { lo: Self::NOTHING.hi, hi: Self::NOTHING.lo };

    #[inline(always)]
    pub fn at(point: Vector) -> Self {
        Self { lo: point, hi: point }
    }

    #[inline(always)]
    pub fn with(self, other: Self) -> Self {
        let lo = |a: usize| lesser(other.lo[a], self.lo[a]);
        let hi = |a: usize| greater(other.hi[a], self.hi[a]);
        Self { lo: [lo(0), lo(1), lo(2)], hi: [hi(0), hi(1), hi(2)] }
    }

    #[inline(always)]
    pub fn centre(&self) -> Vector {
        let middle = |a: usize| 0.5 * (self.lo[a] + self.hi[a]);
        [middle(0), middle(1), middle(2)]
    }

    /// The square of the distance from `point`.
    #[inline(always)]
    pub fn gap(&self, point: Vector) -> f64 {
        let along = |a: usize| greater(greater(self.lo[a] - point[a], point[a] - self.hi[a]), 0.0);
        square([along(0), along(1), along(2)])
    }

    /// How far inside `point` lies, which is negative outside.
    #[inline(always)]
    pub fn depth(&self, point: Vector) -> f64 {
        let along = |a: usize| lesser(point[a] - self.lo[a], self.hi[a] - point[a]);
        lesser(lesser(along(0), along(1)), along(2))
    }

    /// The least and the greatest `dot(x - origin, axis)` in the box.
    #[inline]
    pub fn shadow(&self, origin: Vector, axis: Vector) -> (f64, f64) {
        let (lo, hi) = (minus(self.lo, origin), minus(self.hi, origin));
        let ends = |a: usize| (lo[a] * axis[a], hi[a] * axis[a]);
        let (x, y, z) = (ends(0), ends(1), ends(2));
        (
            lesser(x.0, x.1) + lesser(y.0, y.1) + lesser(z.0, z.1),
            greater(x.0, x.1) + greater(y.0, y.1) + greater(z.0, z.1),
        )
    }
}

/// Three axes at right angles, of which the first `rank` span something.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub axes: [Vector; 3],
    pub rank: usize,
}

impl Span {
    pub const POINT: Self =
        Self { axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], rank: 0 };

    /// Takes in a direction that it does not hold yet.
    pub fn widen(&mut self, direction: Vector) {
        let towards = match self.rank {
            0 => {
                self.axes[0] = unit(direction);
                Self::POINT.axes[usize::from(self.axes[0][0].abs() > 0.6)]
            }
            _ => direction,
        };
        if self.rank < 2 {
            self.axes[2] = unit(cross(self.axes[0], towards));
            self.axes[1] = cross(self.axes[2], self.axes[0]);
        }
        self.rank += 1;
    }

    /// The square of the part of an offset that points out of it.
    #[inline(always)]
    pub fn off(&self, offset: Vector) -> f64 {
        let part = |axis: usize| if axis < self.rank { 0.0 } else { dot(offset, self.axes[axis]) };
        square([part(0), part(1), part(2)])
    }

    /// The axes that point out of it.
    pub fn normals(&self) -> &[Vector] {
        &self.axes[self.rank..]
    }
}
