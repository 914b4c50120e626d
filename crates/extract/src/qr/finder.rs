//! Locates finder patterns: the concentric squares in three corners of a QR code.

use image::GrayImage;

use crate::{ExtractError, Resource};

/// The widths in modules of the five runs on any line through the centre of a finder pattern.
const RUN_MODULES: [f32; 5] = [1.0, 1.0, 3.0, 1.0, 1.0];

/// A greyscale image, binarised at `threshold`.
#[derive(Clone, Copy)]
pub(super) struct BinaryImage<'a> {
    pub(super) image: &'a GrayImage,
    pub(super) threshold: u8,
}

impl BinaryImage<'_> {
    /// Whether the pixel is below the threshold; `None` outside the image.
    pub(super) fn is_dark(&self, x: isize, y: isize) -> Option<bool> {
        let pixel = self.image.get_pixel_checked(x.try_into().ok()?, y.try_into().ok()?)?;
        Some(pixel.0[0] < self.threshold)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Finder {
    pub(super) x: f32,
    pub(super) y: f32,
    /// In pixels along the image axes, so up to √2 too large if the code is rotated.
    pub(super) module_size: f32,
    /// `false` for a light code on a dark background.
    pub(super) is_dark: bool,
}

/// Scans every second row, since the centre square is at least three pixels high.
pub(super) fn find_finders(image: BinaryImage) -> Result<Vec<Finder>, ExtractError> {
    let mut finders: Vec<Finder> = Vec::new();
    let rows = image.image.as_raw().chunks_exact(image.image.width() as usize);
    for (y, row) in rows.enumerate().step_by(2) {
        let mut runs = [0; 5];
        let mut x = 0;
        while let Some(&first) = row.get(x) {
            let is_dark = first < image.threshold;
            let rest = &row[x..];
            let length = rest.iter().position(|&luma| (luma < image.threshold) != is_dark);
            let length = length.unwrap_or(rest.len());
            runs = [runs[1], runs[2], runs[3], runs[4], length];
            x += length;
            if !has_finder_ratio(runs) {
                continue;
            }
            let centre_x = x - runs[4] - runs[3] - runs[2].div_ceil(2);
            let is_known = |finder: &Finder| {
                let radius = 2.0 * finder.module_size;
                (finder.x - centre_x as f32).abs() < radius && (finder.y - y as f32).abs() < radius
            };
            if !finders.iter().any(is_known) {
                let width = runs.iter().sum();
                finders.extend(confirm_finder(image, centre_x as isize, y as isize, width));
                Resource::FinderPatterns.check(finders.len())?;
            }
        }
    }
    Ok(finders)
}

fn has_finder_ratio(runs: [usize; 5]) -> bool {
    if runs[0] == 0 || runs[2] <= runs[1].max(runs[3]) {
        return false;
    }
    let module_size = runs.iter().sum::<usize>() as f32 / 7.0;
    runs.iter().zip(RUN_MODULES).all(|(&run, modules)| {
        (run as f32 - modules * module_size).abs() < module_size * (0.4 + 0.2 * modules)
    })
}

/// Checks the column, the row and both diagonals through a horizontal match of `width` pixels.
fn confirm_finder(image: BinaryImage, x: isize, y: isize, width: usize) -> Option<Finder> {
    let vertical = measure_line(image, (x, y), (0, 1), width)?;
    let centre_y = y as f32 + 0.5 + vertical.centre_offset;
    let horizontal = measure_line(image, (x, centre_y as isize), (1, 0), width)?;
    let centre_x = x as f32 + 0.5 + horizontal.centre_offset;
    let centre = (centre_x as isize, centre_y as isize);
    measure_line(image, centre, (1, 1), width)?;
    measure_line(image, centre, (1, -1), width)?;
    let aspect_ratio = horizontal.length / vertical.length;
    (0.6..1.67).contains(&aspect_ratio).then_some(Finder {
        x: centre_x,
        y: centre_y,
        module_size: (horizontal.length + vertical.length) / 14.0,
        is_dark: image.is_dark(x, y)?,
    })
}

/// A line through a finder pattern, in steps.
struct Line {
    /// From the starting pixel to the middle of the pattern.
    centre_offset: f32,
    length: f32,
}

/// Measures the five runs through `start` along `step`; `None` unless they have the finder ratio.
fn measure_line(
    image: BinaryImage,
    start: (isize, isize),
    step: (isize, isize),
    max_run: usize,
) -> Option<Line> {
    let centre_is_dark = image.is_dark(start.0, start.1)?;
    let [before, after] = [-1, 1].map(|sign| {
        let (mut x, mut y) = start;
        [centre_is_dark, !centre_is_dark, centre_is_dark].map(|is_dark| {
            let mut length = 0;
            while length <= max_run && image.is_dark(x, y) == Some(is_dark) {
                (x, y, length) = (x + sign * step.0, y + sign * step.1, length + 1);
            }
            length
        })
    });
    let runs = [before[2], before[1], before[0] + after[0] - 1, after[1], after[2]];
    let [before, after] = [before, after].map(|side| side.iter().sum::<usize>() as f32);
    (runs[4] > 0 && has_finder_ratio(runs))
        .then_some(Line { centre_offset: (after - before) / 2.0, length: before + after - 1.0 })
}
