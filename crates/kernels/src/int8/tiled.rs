//! Quantisation, packing and the epilogue around an integer micro-kernel. The compiler vectorises
//! them for each instruction set.

use std::{array, fmt::Debug};

use super::{GELU_LIMIT, GELU_SERIES, Int8Kernel};
use crate::{
    Activation, Cpu, FusedOps,
    lanes::{self, ROUNDER},
    layer_norm::normalise,
    matrix::MatrixMut,
};

pub(crate) const TILE_ROWS: usize = 4;
pub(crate) const TILE_COLUMNS: usize = 16;
/// The number of input elements in one step of a micro-kernel.
pub(crate) const STEP_DEPTH: usize = 8;

/// One step of the inputs: `[row][element]`.
pub(crate) type LhsStep = [[u8; STEP_DEPTH]; TILE_ROWS];
/// One step of a weight panel: `[half][column][element]`, with four elements in each half.
pub(crate) type RhsStep = [[[i8; 4]; TILE_COLUMNS]; 2];
pub(crate) type Tile = [[i32; TILE_COLUMNS]; TILE_ROWS];

/// The innermost loop of an int8 matmul. A value exists only if the CPU has its instructions.
pub(crate) trait MicroKernel: Copy + Debug + Send + Sync {
    /// Whether `f32::mul_add` is one instruction.
    const HAS_FMA: bool;
    /// The kernel subtracts this from every input byte before it multiplies.
    const INPUT_ZERO_POINT: f32 = 0.0;

    /// Returns the smallest scale at which the rounded `weights` of one output cannot overflow.
    #[inline(always)]
    fn find_weight_scale(weights: &[[f32; STEP_DEPTH]]) -> f32 {
        let (min, max) = lanes::find_min_max(weights.as_flattened());
        max.max(-min) / 127.0
    }

    /// Returns the exact integer dot products over all steps.
    fn multiply_tile(self, lhs: &[LhsStep], rhs: &[RhsStep]) -> Tile;
}

/// The dequantisation constants of one panel.
#[derive(Clone, Copy, Debug, Default)]
struct PanelConstants {
    scales: [f32; TILE_COLUMNS],
    /// The sum of each column's dequantised weights.
    weight_sums: [f32; TILE_COLUMNS],
    bias: [f32; TILE_COLUMNS],
}

/// An input element is `offset + scale × (byte - zero point)`.
#[derive(Clone, Copy, Default)]
struct RowQuantisation {
    offset: f32,
    scale: f32,
}

/// A linear layer packed in panels of [`TILE_COLUMNS`] outputs.
#[derive(Debug)]
pub(crate) struct TiledWeights<K> {
    cpu: Cpu,
    kernel: K,
    inputs: usize,
    panels: Vec<RhsStep>,
    constants: Vec<PanelConstants>,
}

impl<K: MicroKernel> TiledWeights<K> {
    pub fn new(cpu: Cpu, kernel: K, weights: &[f32], bias: &[f32]) -> Self {
        let inputs = weights.len() / bias.len();
        let step_count = inputs.div_ceil(STEP_DEPTH);
        let (panels, constants) = cpu.collect_chunks(
            bias.len().div_ceil(TILE_COLUMNS) * step_count,
            step_count,
            #[inline(always)]
            |offset, chunk: &mut [RhsStep]| {
                let mut constants = Vec::new();
                for (index, panel) in (offset / step_count..).zip(chunk.chunks_mut(step_count)) {
                    let first = index * TILE_COLUMNS;
                    let weights = &weights[first * inputs..];
                    constants.push(pack_panel::<K>(weights, &bias[first..], inputs, panel));
                }
                constants
            },
        );
        Self { cpu, kernel, inputs, panels, constants: constants.concat() }
    }

    /// Returns the steps of each tile of rows in turn, and each row's quantisation.
    #[inline(always)]
    fn quantise_rows(
        &self,
        input: &[f32],
        norm: Option<[&[f32]; 2]>,
    ) -> (Vec<LhsStep>, Vec<[RowQuantisation; TILE_ROWS]>) {
        let (inputs, step_count) = (self.inputs, self.inputs.div_ceil(STEP_DEPTH));
        let tile_count = (input.len() / inputs).div_ceil(TILE_ROWS);
        let mut steps = vec![LhsStep::default(); tile_count * step_count];
        let mut quantisations = vec![[RowQuantisation::default(); TILE_ROWS]; tile_count];
        let (mut normalised, mut bytes) = (vec![0.0; inputs], vec![[0; STEP_DEPTH]; step_count]);
        for (index, mut row) in input.chunks_exact(inputs).enumerate() {
            if let Some([gamma, bias]) = norm {
                normalise(row, gamma, bias, &mut normalised);
                row = &normalised;
            }
            let (min, max) = lanes::find_min_max(row);
            let scale = ((max - min) / 255.0).max(f32::MIN_POSITIVE);
            let reciprocal = scale.recip();
            for (byte, value) in bytes.as_flattened_mut().iter_mut().zip(row) {
                *byte = multiply_add::<K>(value - min, reciprocal, ROUNDER).to_bits() as u8;
            }
            let (tile, tile_row) = (index / TILE_ROWS, index % TILE_ROWS);
            for (step, bytes) in steps[tile * step_count..].iter_mut().zip(&bytes) {
                step[tile_row] = *bytes;
            }
            let offset = min + K::INPUT_ZERO_POINT * scale;
            quantisations[tile][tile_row] = RowQuantisation { offset, scale };
        }
        (steps, quantisations)
    }

    #[inline(always)]
    fn multiply_tiles(&self, input: &[f32], fused_ops: FusedOps, mut output: MatrixMut) {
        let ((rows, outputs), step_count) = (output.shape(), self.inputs.div_ceil(STEP_DEPTH));
        let (steps, quantisations) = self.quantise_rows(input, fused_ops.norm);
        let panels = self.panels.chunks_exact(step_count).zip(&self.constants);
        for (first_column, (panel, constants)) in (0..).step_by(TILE_COLUMNS).zip(panels) {
            let column_count = TILE_COLUMNS.min(outputs - first_column);
            let tiles = steps.chunks_exact(step_count).zip(&quantisations);
            for (first_row, (lhs, quantisations)) in (0..).step_by(TILE_ROWS).zip(tiles) {
                let sums = self.kernel.multiply_tile(lhs, panel);
                for ((row, sums), quantisation) in (first_row..rows).zip(&sums).zip(quantisations) {
                    let mut values = dequantise::<K>(sums, constants, *quantisation);
                    if fused_ops.activation == Activation::Gelu {
                        lanes::update(
                            &mut values,
                            #[inline(always)]
                            |x| approximate_gelu::<K>(x),
                        );
                    }
                    if let Some(residual) = fused_ops.residual {
                        add_residual(&mut values, &residual[row * outputs + first_column..]);
                    }
                    // A constant length makes the copy two vector stores.
                    match column_count {
                        TILE_COLUMNS => output.write(row, first_column, &values),
                        _ => output.write(row, first_column, &values[..column_count]),
                    }
                }
            }
        }
    }
}

impl<K: MicroKernel> Int8Kernel for TiledWeights<K> {
    fn tile_rows(&self) -> usize {
        TILE_ROWS
    }

    fn dequantise(&self, outputs: usize) -> Vec<f32> {
        let step_count = self.inputs.div_ceil(STEP_DEPTH);
        let mut weights = Vec::with_capacity(outputs * self.inputs + STEP_DEPTH);
        for output in 0..outputs {
            let (panel, column) = (output / TILE_COLUMNS, output % TILE_COLUMNS);
            let scale = self.constants[panel].scales[column];
            for half in self.panels[panel * step_count..][..step_count].as_flattened() {
                weights.extend(half[column].map(|byte| f32::from(byte) * scale));
            }
            weights.truncate((output + 1) * self.inputs);
        }
        weights
    }

    fn multiply(&self, input: &[f32], fused_ops: FusedOps, output: MatrixMut) {
        self.cpu.vectorised(
            #[inline(always)]
            || self.multiply_tiles(input, fused_ops, output),
        );
    }
}

/// Quantises the first [`TILE_COLUMNS`] rows of `weights`, or as many as `bias` has, into `panel`.
#[inline(always)]
fn pack_panel<K: MicroKernel>(
    weights: &[f32],
    bias: &[f32],
    inputs: usize,
    panel: &mut [RhsStep],
) -> PanelConstants {
    let mut constants = PanelConstants::default();
    let mut padded = vec![[0.0; STEP_DEPTH]; panel.len()];
    let mut rounded = vec![0.0; inputs];
    let mut bytes = vec![[[0_i8; 4]; 2]; panel.len()];
    for (column, (row, &bias)) in (0..TILE_COLUMNS).zip(weights.chunks_exact(inputs).zip(bias)) {
        padded.as_flattened_mut()[..inputs].copy_from_slice(row);
        let reciprocal = K::find_weight_scale(&padded).max(f32::MIN_POSITIVE).recip();
        let elements = bytes.as_flattened_mut().as_flattened_mut().iter_mut().zip(&mut rounded);
        for ((byte, rounded), weight) in elements.zip(row) {
            *byte = (weight * reciprocal + ROUNDER).to_bits() as i8;
            *rounded = f32::from(*byte);
        }
        // The least-squares scale removes the bias of many weights that round the same way.
        let scale = lanes::dot(row, &rounded) / lanes::dot(&rounded, &rounded).max(1.0);
        for (step, [low, high]) in panel.iter_mut().zip(&bytes) {
            (step[0][column], step[1][column]) = (*low, *high);
        }
        constants.scales[column] = scale;
        constants.weight_sums[column] = lanes::sum(&rounded, |value| value) * scale;
        constants.bias[column] = bias;
    }
    constants
}

#[inline(always)]
fn multiply_add<K: MicroKernel>(a: f32, b: f32, c: f32) -> f32 {
    if K::HAS_FMA { a.mul_add(b, c) } else { a * b + c }
}

#[inline(always)]
fn dequantise<K: MicroKernel>(
    sums: &[i32; TILE_COLUMNS],
    constants: &PanelConstants,
    RowQuantisation { offset, scale }: RowQuantisation,
) -> [f32; TILE_COLUMNS] {
    array::from_fn(
        #[inline(always)]
        |column| {
            let shift =
                multiply_add::<K>(offset, constants.weight_sums[column], constants.bias[column]);
            multiply_add::<K>(sums[column] as f32 * constants.scales[column], scale, shift)
        },
    )
}

/// Elements of `residual` past the end of the row only reach padding columns.
#[inline(always)]
fn add_residual(values: &mut [f32; TILE_COLUMNS], residual: &[f32]) {
    let mut padded = [0.0; TILE_COLUMNS];
    let residual = residual.first_chunk().unwrap_or_else(|| {
        padded[..residual.len()].copy_from_slice(residual);
        &padded
    });
    for (value, residual) in values.iter_mut().zip(residual) {
        *value += residual;
    }
}

#[inline(always)]
fn approximate_gelu<K: MicroKernel>(x: f32) -> f32 {
    let clamped = x.clamp(-GELU_LIMIT, GELU_LIMIT);
    let mut series = GELU_SERIES[0];
    for coefficient in &GELU_SERIES[1..] {
        series = multiply_add::<K>(series, clamped * clamped, *coefficient);
    }
    x * multiply_add::<K>(clamped, series, 0.5)
}
