//! Finds and decodes QR codes.
//!
//! `rqrr` decodes the sampled grid. Its own locator is not used: it clones the image for each
//! triple of finder patterns and cannot be interrupted, so a small file can occupy it for hours.

mod finder;

use image::GrayImage;
use rqrr::{Grid, SimpleGrid};

use self::finder::{BinaryImage, Finder, find_finders};
use crate::{Budget, Content, ExtractError};

/// The side of a version 1 code, in modules.
pub(crate) const MIN_SIZE: usize = 21;
/// The side of a version 40 code, in modules.
const MAX_SIZE: usize = 177;
/// Black on white, then dark and light low-contrast codes.
const THRESHOLDS: [u8; 3] = [128, 64, 192];
/// How far perspective may move the fourth corner, in modules.
const MAX_CORNER_SHIFT: i32 = 5;
/// The index of the row and the column that hold the timing patterns.
const TIMING_INDEX: usize = 6;

/// Adds the payload of each QR code in `image` to `content`.
pub(crate) fn scan_image(
    image: &GrayImage,
    content: &mut Content,
    budget: &mut Budget,
) -> Result<(), ExtractError> {
    if (image.width().min(image.height()) as usize) < MIN_SIZE {
        return Ok(());
    }
    let mut decoded: Vec<Finder> = Vec::new();
    for threshold in THRESHOLDS {
        budget.check_timeout()?;
        let image = BinaryImage { image, threshold };
        for corners in find_corner_triples(&find_finders(image)?) {
            let finders = [corners.top_left, corners.top_right, corners.bottom_left];
            let is_decoded = |finder: &Finder| {
                let mut offsets = decoded.iter().map(|other| compute_offset(finder, other));
                offsets.any(|(x, y)| x.hypot(y) < 2.0 * finder.module_size)
            };
            if finders.iter().any(is_decoded) {
                continue;
            }
            budget.check_timeout()?;
            if let Some(payload) = corners.decode(image) {
                content.push_qr_code(payload);
                decoded.extend(finders);
            }
        }
    }
    Ok(())
}

/// Three finder patterns that form a right isosceles triangle.
struct Corners {
    top_left: Finder,
    top_right: Finder,
    bottom_left: Finder,
    /// The mean distance from `top_left` to the other two, in modules.
    leg_modules: f32,
}

fn compute_offset(from: &Finder, to: &Finder) -> (f32, f32) {
    (to.x - from.x, to.y - from.y)
}

/// Returns the plausible triples, smallest first.
fn find_corner_triples(finders: &[Finder]) -> Vec<Corners> {
    let mut triples = Vec::new();
    for &top_left in finders {
        let similar = finders.iter().filter(|other| {
            other.is_dark == top_left.is_dark
                && (0.6..1.67).contains(&(other.module_size / top_left.module_size))
        });
        for &top_right in similar.clone() {
            triples.extend(similar.clone().filter_map(|&bottom_left| {
                let right = compute_offset(&top_left, &top_right);
                let down = compute_offset(&top_left, &bottom_left);
                let (width, height) = (right.0.hypot(right.1), down.0.hypot(down.1));
                // Positive for a clockwise triple, which excludes the same triple in reverse.
                let sine = (right.0 * down.1 - right.1 * down.0) / (width * height);
                let leg_modules = (width + height) / 2.0 / top_left.module_size;
                (sine > 0.94
                    && (0.7..1.43).contains(&(width / height))
                    && (9.0..200.0).contains(&leg_modules))
                .then_some(Corners { top_left, top_right, bottom_left, leg_modules })
            }));
        }
    }
    triples.sort_by(|left, right| left.leg_modules.total_cmp(&right.leg_modules));
    triples
}

impl Corners {
    /// Tries each plausible size and position of the fourth corner. The timing patterns reject
    /// most hypotheses cheaply, and error correction rejects the rest.
    fn decode(&self, image: BinaryImage) -> Option<String> {
        let sizes = (MIN_SIZE..=MAX_SIZE)
            .step_by(4)
            .filter(|size| (0.8..1.55).contains(&((size - 7) as f32 / self.leg_modules)));
        let range = -MAX_CORNER_SHIFT..=MAX_CORNER_SHIFT;
        let mut shifts: Vec<_> =
            range.clone().flat_map(|x| range.clone().map(move |y| (x, y))).collect();
        shifts.sort_by_key(|(x, y)| x * x + y * y);
        let mut hypotheses =
            shifts.into_iter().flat_map(|shift| sizes.clone().map(move |size| (size, shift)));
        hypotheses.find_map(|(size, shift)| {
            let project = self.build_projection(size, shift);
            let is_set = |column: usize, row: usize| {
                let (x, y) = project(column, row);
                image.is_dark(x.floor() as isize, y.floor() as isize) == Some(self.top_left.is_dark)
            };
            let timing_error_count: usize = (8..size - 8)
                .flat_map(|index| [(index, TIMING_INDEX), (TIMING_INDEX, index)])
                .map(|(column, row)| usize::from(is_set(column, row) != ((column + row) % 2 == 0)))
                .sum();
            if timing_error_count * 2 > size - 16 {
                return None;
            }
            let mut payload = Vec::new();
            Grid::new(SimpleGrid::from_func(size, is_set)).decode_to(&mut payload).ok()?;
            Some(String::from_utf8_lossy(&payload).into_owned())
        })
    }

    /// The homography from a module's column and row to the pixel at its centre. `shift` moves
    /// the fourth corner, in modules, from where a parallelogram has it.
    fn build_projection(
        &self,
        size: usize,
        shift: (i32, i32),
    ) -> impl Fn(usize, usize) -> (f32, f32) {
        let leg = (size - 7) as f32;
        let origin = self.top_left;
        let right = compute_offset(&origin, &self.top_right);
        let down = compute_offset(&origin, &self.bottom_left);
        // The fourth corner in the basis (`right`, `down`).
        let (corner_u, corner_v) = (1.0 + shift.0 as f32 / leg, 1.0 + shift.1 as f32 / leg);
        let determinant = corner_u + corner_v - 1.0;
        let (scale_u, scale_v) = (corner_u / determinant, corner_v / determinant);
        move |column, row| {
            let (u, v) = ((column as f32 - 3.0) / leg, (row as f32 - 3.0) / leg);
            let weight = (scale_u - 1.0) * u + (scale_v - 1.0) * v + 1.0;
            let (u, v) = (scale_u * u / weight, scale_v * v / weight);
            (origin.x + u * right.0 + v * down.0, origin.y + u * right.1 + v * down.1)
        }
    }
}
