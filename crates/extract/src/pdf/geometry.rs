//! Points, rectangles and affine transforms in page space.

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Point {
    pub(super) x: f32,
    pub(super) y: f32,
}

/// `[a b c d e f]` as in ISO 32000 §8.3.4.
#[derive(Debug, Clone, Copy)]
pub(super) struct Matrix(pub(super) [f32; 6]);

impl Default for Matrix {
    fn default() -> Self {
        Self::from_translation(0.0, 0.0)
    }
}

impl Matrix {
    pub(super) fn from_translation(x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    /// The transform that applies `self` and then `outer`.
    pub(super) fn then(self, outer: Self) -> Self {
        let [a, b, c, d, e, f] = self.0;
        let [p, q, r, s, ..] = outer.0;
        let origin = outer.apply(e, f);
        Self([a * p + b * r, a * q + b * s, c * p + d * r, c * q + d * s, origin.x, origin.y])
    }

    pub(super) fn apply(self, x: f32, y: f32) -> Point {
        let [a, b, c, d, e, f] = self.0;
        Point { x: a * x + c * y + e, y: b * x + d * y + f }
    }

    /// The area of the transformed unit square.
    pub(super) fn area(self) -> f32 {
        let [a, b, c, d, ..] = self.0;
        (a * d - b * c).abs()
    }
}

/// An axis-aligned bounding box.
#[derive(Debug, Clone, Copy)]
pub(super) struct Bounds {
    pub(super) min: Point,
    pub(super) max: Point,
}

impl Bounds {
    /// Returns `None` if there are no points.
    pub(super) fn from_points(points: impl IntoIterator<Item = Point>) -> Option<Self> {
        let boxes = points.into_iter().map(|point| Self { min: point, max: point });
        boxes.reduce(|left, right| Self {
            min: Point { x: left.min.x.min(right.min.x), y: left.min.y.min(right.min.y) },
            max: Point { x: left.max.x.max(right.max.x), y: left.max.y.max(right.max.y) },
        })
    }

    pub(super) fn width(self) -> f32 {
        self.max.x - self.min.x
    }

    pub(super) fn height(self) -> f32 {
        self.max.y - self.min.y
    }
}
