//! Records the paths painted on a page, and rasterises those that may form a QR code.

use image::{GrayImage, Luma};

use super::geometry::{Bounds, Point};
use crate::{Budget, Content, ExtractError, Resource, qr};

/// Every QR code has at least this many square subpaths: finder patterns and isolated modules.
const MIN_SQUARE_COUNT: usize = 6;
/// The sides of the squares that count, in points.
const SQUARE_SIDES: std::ops::Range<f32> = 0.3..100.0;
/// The smallest square is rasterised at this size, if [`MAX_RASTER_SIDE`] allows.
const MODULE_PIXELS: f32 = 4.0;
const MAX_RASTER_SIDE: f32 = 2000.0;
/// The raster extends beyond the squares by this many modules, to include the finder patterns.
const MARGIN_MODULES: f32 = 16.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FillRule {
    NonZero,
    EvenOdd,
}

struct Shape {
    subpaths: Vec<Vec<Point>>,
    rule: FillRule,
    luma: u8,
}

/// The shapes of one page, in painting order.
#[derive(Default)]
pub(super) struct Drawing {
    shapes: Vec<Shape>,
}

impl Drawing {
    pub(super) fn fill(&mut self, subpaths: Vec<Vec<Point>>, rule: FillRule, luma: u8) {
        self.shapes.push(Shape { subpaths, rule, luma });
    }

    /// Records each segment as a rectangle of `line_width`, without caps or joins.
    pub(super) fn stroke(&mut self, subpaths: &[Vec<Point>], line_width: f32, luma: u8) {
        let segments = subpaths.iter().flat_map(|subpath| subpath.array_windows());
        let rectangles = segments.filter(|[from, to]| from != to).map(|&[from, to]| {
            let scale = line_width / 2.0 / (to.x - from.x).hypot(to.y - from.y);
            let (x, y) = ((from.y - to.y) * scale, (to.x - from.x) * scale);
            [(from, 1.0), (to, 1.0), (to, -1.0), (from, -1.0)]
                .map(|(end, side)| Point { x: end.x + side * x, y: end.y + side * y })
                .to_vec()
        });
        self.fill(rectangles.collect(), FillRule::NonZero, luma);
    }

    pub(super) fn subpath_count(&self) -> usize {
        self.shapes.iter().map(|shape| shape.subpaths.len()).sum()
    }

    pub(super) fn scan(
        &self,
        content: &mut Content,
        budget: &mut Budget,
    ) -> Result<(), ExtractError> {
        let squares: Vec<Bounds> = (self.shapes.iter().flat_map(|shape| &shape.subpaths))
            .filter_map(|subpath| Bounds::from_points(subpath.iter().copied()))
            .filter(|bounds| {
                SQUARE_SIDES.contains(&bounds.width())
                    && (0.8..1.25).contains(&(bounds.width() / bounds.height()))
            })
            .collect();
        let region =
            Bounds::from_points(squares.iter().flat_map(|square| [square.min, square.max]));
        let Some(region) = region.filter(|_| squares.len() >= MIN_SQUARE_COUNT) else {
            return Ok(());
        };
        let mut sides: Vec<f32> = squares.iter().map(|square| square.width()).collect();
        sides.sort_unstable_by(f32::total_cmp);
        // Word draws each corner of a table cell as a square, so most pages with squares have no
        // code. A code has squares within one code width of each other, in two dimensions.
        if !has_dense_cluster(&squares) {
            return Ok(());
        }
        let margin = MARGIN_MODULES * sides[sides.len() / 2];
        let (width, height) = (region.width() + 2.0 * margin, region.height() + 2.0 * margin);
        let scale = (MODULE_PIXELS / sides[0]).min(MAX_RASTER_SIDE / width.max(height));
        let (columns, rows) = ((width * scale) as u32, (height * scale) as u32);
        budget.charge(Resource::Pixels, columns as usize * rows as usize)?;
        let mut image = GrayImage::from_pixel(columns, rows, Luma([u8::MAX]));
        // The y axis of a page points up.
        let to_pixel = |point: Point| Point {
            x: (point.x - region.min.x + margin) * scale,
            y: (region.max.y + margin - point.y) * scale,
        };
        for shape in &self.shapes {
            budget.check_timeout()?;
            shape.paint(&mut image, to_pixel)?;
        }
        qr::scan_image(&image, content, budget)
    }
}

/// Whether some squares that were painted consecutively lie within 40 of their own widths, on more
/// than one row and column.
fn has_dense_cluster(squares: &[Bounds]) -> bool {
    squares.windows(MIN_SQUARE_COUNT).any(|window| {
        let side = window.iter().map(|square| square.width()).fold(0.0, f32::max);
        Bounds::from_points(window.iter().map(|square| square.min)).is_some_and(|cluster| {
            let extents = [cluster.width(), cluster.height()];
            extents.iter().all(|extent| (side / 2.0..40.0 * side).contains(extent))
        })
    })
}

/// Where an edge crosses the centre line of a pixel row.
struct Crossing {
    row: u32,
    x: f32,
    winding: i32,
}

impl Shape {
    /// Scanline fill, sampled at pixel centres.
    fn paint(
        &self,
        image: &mut GrayImage,
        to_pixel: impl Fn(Point) -> Point,
    ) -> Result<(), ExtractError> {
        let (width, height) = image.dimensions();
        let to_index = |coordinate: f32, length: u32| (coordinate.round() as u32).min(length);
        let mut crossings = Vec::new();
        for subpath in &self.subpaths {
            for (&from, &to) in subpath.iter().zip(subpath.iter().cycle().skip(1)) {
                let (from, to) = (to_pixel(from), to_pixel(to));
                let rows = to_index(from.y.min(to.y), height)..to_index(from.y.max(to.y), height);
                crossings.extend(rows.map(|row| Crossing {
                    row,
                    x: from.x + (row as f32 + 0.5 - from.y) / (to.y - from.y) * (to.x - from.x),
                    winding: if to.y > from.y { 1 } else { -1 },
                }));
                Resource::PathPoints.check(crossings.len())?;
            }
        }
        crossings.sort_unstable_by(|left, right| {
            left.row.cmp(&right.row).then(left.x.total_cmp(&right.x))
        });
        let pixels: &mut [u8] = image;
        let mut winding = 0;
        for [left, right] in crossings.array_windows() {
            winding += left.winding;
            let is_inside =
                if self.rule == FillRule::EvenOdd { winding % 2 != 0 } else { winding != 0 };
            if left.row != right.row {
                winding = 0;
            } else if is_inside {
                let [start, end] =
                    [left.x, right.x].map(|x| (left.row * width + to_index(x, width)) as usize);
                pixels[start..end.max(start)].fill(self.luma);
            }
        }
        Ok(())
    }
}
