//! Line plots as inline SVG. The style sheet colours them, so they follow the page's theme.

use maud::{Html, html};

use crate::table::thousands;

/// One line of a plot.
pub(super) struct Series {
    /// Its name in the legend.
    pub name: String,
    /// `[x, y]` pairs; those that are not finite are left out.
    pub points: Vec<[f64; 2]>,
}

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 320.0;
const LEFT: f64 = 84.0;
const RIGHT: f64 = WIDTH - 22.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 44.0;
/// The style sheet has this many line styles.
const STYLES: usize = 6;
/// A line of at most this many points shows them as dots.
const FEW_POINTS: usize = 20;

pub(super) struct Axis {
    label: &'static str,
    /// Ascending; the first and the last are the ends of the axis.
    ticks: Vec<(f64, String)>,
    logarithmic: bool,
}

impl Axis {
    /// Round ticks that cover the finite `values`.
    pub fn covering(label: &'static str, values: impl Iterator<Item = f64>) -> Self {
        let finite = values.filter(|value| value.is_finite());
        let ends = finite
            .map(|value| (value, value))
            .reduce(|(low, high), (value, _)| (low.min(value), high.max(value)));
        // A flat line still needs an axis with a length.
        let (low, high) = match ends {
            Some((low, high)) if high - low > 1e-6 * high.abs() => (low, high),
            Some((low, high)) if high != 0.0 => (low.min(0.0), high.max(0.0)),
            _ => (0.0, 1.0),
        };
        let rough = (high - low) / 6.0;
        let power = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= rough);
        let step = step.unwrap_or(10.0 * power);
        let decimals = (-step.log10()).ceil().max(0.0) as usize;
        let tick = |multiple: i64| match multiple as f64 * step {
            value if decimals == 0 && value >= 0.0 => (value, thousands(value as u64)),
            value => (value, format!("{value:.decimals$}")),
        };
        let multiples = (low / step).floor() as i64..=(high / step).ceil() as i64;
        Self { label, ticks: multiples.map(tick).collect(), logarithmic: false }
    }

    /// From 0% to 100%.
    pub fn percent(label: &'static str) -> Self {
        let tick = |fifth: u8| (f64::from(fifth) / 5.0, format!("{}%", 20 * fifth));
        Self { label, ticks: (0..=5).map(tick).collect(), logarithmic: false }
    }

    /// From 0.01% to 100%, logarithmic. Anything smaller sits on the left edge.
    pub fn rare_percent(label: &'static str) -> Self {
        let tick = |percent: f64| (percent / 100.0, format!("{percent}%"));
        Self { label, ticks: [0.01, 0.1, 1.0, 10.0, 100.0].map(tick).into(), logarithmic: true }
    }

    /// Where `value` falls between the pixels `from` and `to`, to a tenth.
    fn position(&self, value: f64, from: f64, to: f64) -> f64 {
        let scaled = |value: f64| if self.logarithmic { value.ln() } else { value };
        let (low, high) = (scaled(self.ticks[0].0), scaled(self.ticks[self.ticks.len() - 1].0));
        let fraction = ((scaled(value) - low) / (high - low)).clamp(0.0, 1.0);
        (10.0 * (from + fraction * (to - from))).round() / 10.0
    }
}

pub(super) struct Plot<'a> {
    pub title: &'a str,
    pub x: Axis,
    pub y: Axis,
    pub series: &'a [Series],
    /// Draws the line on which x equals y.
    pub diagonal: bool,
}

impl Plot<'_> {
    pub fn html(&self) -> Html {
        let x = |value| self.x.position(value, LEFT, RIGHT);
        let y = |value| self.y.position(value, BOTTOM, TOP);
        let placed = |series: &Series| -> Vec<_> {
            let finite = series.points.iter().filter(|point| point.iter().all(|it| it.is_finite()));
            finite.map(|point| (x(point[0]), y(point[1]))).collect()
        };
        let style = |index: usize| format!("series-{}", index % STYLES);
        let drawn =
            || self.series.iter().enumerate().filter(|(_, series)| !series.points.is_empty());
        html! {
            figure {
                figcaption { (self.title) }
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                    @for (value, text) in &self.x.ticks {
                        line.grid x1=(x(*value)) x2=(x(*value)) y1=(TOP) y2=(BOTTOM) {}
                        text x=(x(*value)) y=(BOTTOM + 18.0) text-anchor="middle" { (text) }
                    }
                    @for (value, text) in &self.y.ticks {
                        line.grid x1=(LEFT) x2=(RIGHT) y1=(y(*value)) y2=(y(*value)) {}
                        text x=(LEFT - 7.0) y=(y(*value)) dy="4" text-anchor="end" { (text) }
                    }
                    g text-anchor="middle" {
                        text x=(LEFT.midpoint(RIGHT)) y=(HEIGHT - 6.0) { (self.x.label) }
                        text x=(-TOP.midpoint(BOTTOM)) y="28" transform="rotate(-90)" {
                            (self.y.label)
                        }
                    }
                    @if self.diagonal { line.diagonal x1=(LEFT) x2=(RIGHT) y1=(BOTTOM) y2=(TOP) {} }
                    @for (index, series) in drawn() {
                        @let points = placed(series);
                        g class=(style(index)) {
                            polyline points={ @for (x, y) in &points { (x) "," (y) " " } } {}
                            @if points.len() <= FEW_POINTS {
                                @for (x, y) in &points { circle cx=(x) cy=(y) r="3" {} }
                            }
                        }
                    }
                }
                ul.legend {
                    @for (index, series) in drawn() { li class=(style(index)) { (series.name) } }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(values: &[f64]) -> Vec<String> {
        Axis::covering("", values.iter().copied()).ticks.into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(ticks(&[10.0, 3900.0]), ["0", "1,000", "2,000", "3,000", "4,000"]);
        assert_eq!(ticks(&[0.0, 2.9e-4])[..2], ["0.00000", "0.00005"]);
        assert_eq!(ticks(&[0.93, f64::NAN, 0.995]), ["0.92", "0.94", "0.96", "0.98", "1.00"]);
    }

    #[test]
    fn flat_and_broken_lines_still_get_finite_coordinates() {
        for points in
            [vec![[5.0, 1.0]], vec![[0.0, 0.0], [1.0, f64::INFINITY]], vec![[f64::NAN; 2]]]
        {
            let axis = |along: usize| Axis::covering("", points.iter().map(|point| point[along]));
            let series = &[Series { name: "loss".into(), points: points.clone() }];
            let plot = Plot { title: "", x: axis(0), y: axis(1), series, diagonal: false };
            let svg = plot.html().into_string();
            assert!(
                svg.contains("<polyline") && !svg.contains("NaN") && !svg.contains("inf"),
                "{svg}"
            );
        }
    }
}
