//! Selects a cubek kernel for each matmul shape by timing a few candidates. burn's own tuner
//! compiles about thirty for every shape, which takes longer than many runs do.

use burn::backend::cubecl::dtype_to_storage_type as element;
use burn_cubecl::{CubeTuneId, tensor::CubeTensor};
use cubecl::tune::{LocalTuner, Tunable, TunableSet};
use cubek::{
    matmul::{
        definition::{MatmulElems, MatmulGlobalElems},
        launch::launch_ref,
        multi_level::{
            Strategy as Kernel,
            components::tile::TileMatmulKind,
            routines::batch::{ordered_double_buffering::OrderedSelectionArgs, simple::SimpleArgs},
        },
        routine::BlueprintStrategy::Inferred,
        strategy::Strategy,
        tune_key::MatmulAutotuneKey,
    },
    std::InputBinding,
};

use super::Operand;
use crate::tensor::GpuTensor;

/// Below this many multiplications, the launch takes longer than any kernel.
const MIN_TUNED_MULTIPLICATIONS: usize = 1 << 24;

#[derive(Clone)]
pub(super) struct Operands {
    lhs: CubeTensor,
    rhs: CubeTensor,
    output: CubeTensor,
}

impl Operands {
    pub fn new(lhs: Operand, rhs: Operand, output: &GpuTensor) -> Self {
        Self { lhs: lhs.to_strided_view(), rhs: rhs.to_strided_view(), output: output.0.clone() }
    }
}

/// Sets `output` to `lhs × rhs`.
pub(super) fn launch_fastest(lhs: Operand, rhs: Operand, output: &GpuTensor) {
    let operands = Operands::new(lhs, rhs, output);
    let depth = lhs.tensor.element_count() / output.row_count();
    if output.element_count() * depth < MIN_TUNED_MULTIPLICATIONS {
        return launch(&Strategy::Auto, operands).expect("the default kernel accepts any shape");
    }
    static TUNER: LocalTuner<MatmulAutotuneKey, CubeTuneId> = LocalTuner::new(module_path!());
    let (client, tune_id) = (output.client(), CubeTuneId::new(output.client(), &output.0.device));
    let set = TUNER.init(&tune_id, || {
        // Every candidate overwrites the whole output, so trials need no copy of it.
        let set = TunableSet::new(autotune_key, |_: &MatmulAutotuneKey, operands: &Operands| {
            operands.clone()
        });
        candidates().fold(set, |set, strategy| {
            set.with(Tunable::new(&strategy.to_string(), move |operands| {
                launch(&strategy, operands)
            }))
        })
    });
    TUNER.execute(&tune_id, client, set, operands);
}

/// A candidate that needs instructions which the GPU lacks fails before it is compiled.
pub(super) fn candidates() -> impl Iterator<Item = Strategy> {
    let tile_matmul = TileMatmulKind::Mma;
    let simple = |multi_rows| SimpleArgs { multi_rows, tile_matmul };
    let (partition_k, row_count, rows_per_plane) = (Some(2), Some(8), Some(2));
    let ordered = OrderedSelectionArgs { partition_k, row_count, rows_per_plane, tile_matmul };
    let kernels = [
        Kernel::SpecializedTmaMma(Inferred(().into())),
        Kernel::SimpleTmaMma(Inferred(simple(true))),
        Kernel::SimpleTmaMma(Inferred(simple(false))),
        Kernel::SpecializedCyclicMma(Inferred(().into())),
        Kernel::OrderedDoubleMma(Inferred(ordered)),
        Kernel::SimpleCyclicMma(Inferred(simple(true))),
    ];
    kernels.into_iter().map(Strategy::from).chain([Strategy::Auto])
}

fn autotune_key(Operands { lhs, rhs, output }: &Operands) -> MatmulAutotuneKey {
    MatmulAutotuneKey::generate(
        &lhs.client,
        lhs.meta.shape(),
        rhs.meta.shape(),
        lhs.meta.strides(),
        rhs.meta.strides(),
        lhs.meta.tiling,
        rhs.meta.tiling,
        element(lhs.dtype),
        element(rhs.dtype),
        element(output.dtype),
        None,
        None,
    )
}

/// # Errors
/// If `strategy` does not support this GPU or these operands.
pub(super) fn launch(strategy: &Strategy, operands: Operands) -> Result<(), String> {
    let Operands { lhs, rhs, output } = operands;
    let client = output.client.clone();
    let globals = MatmulGlobalElems {
        lhs: element(lhs.dtype),
        rhs: element(rhs.dtype),
        out: element(output.dtype),
    };
    let lhs = InputBinding::new(lhs.binding(), globals.lhs);
    let rhs = InputBinding::new(rhs.binding(), globals.rhs);
    let mut types = MatmulElems::from_globals(&globals);
    launch_ref(strategy, &client, lhs, rhs, output.binding(), &mut types)
        .map_err(|error| error.to_string())
}
