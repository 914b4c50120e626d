//! Gradients to new weights: accumulation, clipping, AdamW or Muon, and the running average.
//!
//! State is kept in the order in which a network visits its trainable parameters. burn's own
//! optimiser record keys it by random ids, and loads it onto the default device whichever is in use.

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param},
    optim::{
        AdjustLrFn, MuonConfig, Optimizer, decay::WeightDecayConfig, momentum::MomentumConfig,
    },
    tensor::{Device, Gradients, Tensor},
};

use super::adamw::{AdamW, sum_of_squares};
use crate::{OptimiserKind, config::Hyperparameters};

const MUON_MOMENTUM: f32 = 0.95;

/// The optimiser state of one flattened parameter. The field names are tensor names in checkpoints:
/// `first` and `second` are the moments `exp_avg` and `exp_avg_sq`.
#[derive(Module, Debug)]
pub(crate) struct OptimizerState {
    first: Param<Tensor<1>>,
    /// Muon has no second moment.
    second: Option<Param<Tensor<1>>>,
    average: Option<Param<Tensor<1>>>,
}

/// The empty state of every trainable parameter.
pub(crate) fn new_optimizer_states(
    network: &impl Module,
    hyperparameters: &Hyperparameters,
    device: &Device,
) -> Vec<OptimizerState> {
    let mut optimizer_states = Vec::new();
    visit_trainable(network, |parameter| {
        let zeros = || Param::from_tensor(Tensor::zeros([parameter.size], device));
        let muon = hyperparameters.optimiser == OptimiserKind::Muon && parameter.is_block_matrix;
        let average = (hyperparameters.average_last > 0).then(zeros);
        optimizer_states.push(OptimizerState {
            first: zeros(),
            second: (!muon).then(zeros),
            average,
        });
    });
    optimizer_states
}

struct Trainable {
    size: usize,
    is_block_matrix: bool,
}

fn visit_trainable(network: &impl Module, each: impl FnMut(Trainable)) {
    struct Visitor<F>(F, bool);
    impl<F: FnMut(Trainable)> ModuleVisitor for Visitor<F> {
        fn enter_module(&mut self, name: &str, _: &str) {
            self.1 |= name == "blocks";
        }

        fn exit_module(&mut self, name: &str, _: &str) {
            self.1 &= name != "blocks";
        }

        fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
            if parameter.is_require_grad() {
                let size = parameter.shape().num_elements();
                self.0(Trainable { size, is_block_matrix: self.1 && D == 2 });
            }
        }
    }
    network.visit(&mut Visitor(each, false));
}

/// The gradients of one step's micro-batches, added up and flattened.
pub(crate) struct GradientSum(Vec<Option<Tensor<1>>>);

impl GradientSum {
    pub fn new(parameters: usize) -> Self {
        Self(vec![None; parameters])
    }

    /// `gradients` may cover only some of the parameters.
    pub fn add(&mut self, network: &impl Module, gradients: Gradients) {
        struct Visitor<'a>(Gradients, std::slice::IterMut<'a, Option<Tensor<1>>>);
        impl ModuleVisitor for Visitor<'_> {
            fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
                if parameter.is_require_grad()
                    && let Some(sum) = self.1.next()
                    && let Some(gradient) = parameter.grad_remove(&mut self.0)
                {
                    *sum =
                        sum.take().into_iter().chain([gradient.reshape([-1])]).reduce(Tensor::add);
                }
            }
        }
        network.visit(&mut Visitor(gradients, self.0.iter_mut()));
    }

    pub fn sum_of_squares(&self) -> Tensor<1> {
        sum_of_squares(&self.0.iter().flatten().cloned().collect::<Vec<_>>())
    }
}

/// One step's update of every trainable parameter.
pub(crate) struct Update {
    pub adamw: AdamW,
    /// How many sets of weights the average holds after this step; 0 before it starts.
    pub averaged: u64,
}

impl Update {
    pub fn apply<N: Module>(
        &self,
        network: N,
        optimizer_states: &mut Vec<OptimizerState>,
        sum: GradientSum,
    ) -> N {
        let mut inputs = std::mem::take(optimizer_states).into_iter().zip(sum.0);
        map_trainable(network, |weights, dimensions| {
            let (state, gradient) = inputs.next().expect("each parameter has a state");
            let gradient = gradient.expect("the loss uses every parameter");
            let (weights, state) = self.apply_one(weights, dimensions, state, gradient);
            optimizer_states.push(state);
            weights
        })
    }

    fn apply_one(
        &self,
        weights: Tensor<1>,
        dimensions: &[usize],
        state: OptimizerState,
        gradient: Tensor<1>,
    ) -> (Tensor<1>, OptimizerState) {
        let first = state.first.into_value();
        let (weights, first, second) = match state.second {
            Some(second) => {
                // Biases and LayerNorm weights are the only vectors, and are not decayed.
                let weight_decay = if dimensions.len() > 1 { self.adamw.weight_decay } else { 0.0 };
                let [weights, first, second] = AdamW { weight_decay, ..self.adamw }
                    .update([weights, first, second.into_value()], gradient);
                (weights, first, Some(Param::from_tensor(second)))
            }
            None => {
                let gradient = gradient * self.adamw.scale;
                let first = first * MUON_MOMENTUM + gradient.clone();
                let nesterov = first.clone() * MUON_MOMENTUM + gradient;
                (self.muon(weights, nesterov, [dimensions[0], dimensions[1]]), first, None)
            }
        };
        let average = state.average.map(|average| match self.averaged {
            0 => average,
            count => average
                .map(|mean| mean * (1.0 - 1.0 / count as f64) + weights.clone() / count as f64),
        });
        (weights, OptimizerState { first: Param::from_tensor(first), second, average })
    }

    /// burn's Muon without its momentum, whose state cannot be read back.
    fn muon(&self, weights: Tensor<1>, direction: Tensor<1>, shape: [usize; 2]) -> Tensor<1> {
        let muon = MuonConfig::new()
            .with_momentum(MomentumConfig::new())
            .with_weight_decay(Some(WeightDecayConfig::new(self.adamw.weight_decay)))
            .with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW)
            .build();
        let (weights, direction) = (weights.reshape(shape), direction.reshape(shape));
        muon.step(self.adamw.learning_rate, weights, direction, None).0.reshape([-1])
    }
}

/// The network with the running average in place of each trainable parameter.
pub(crate) fn averaged<N: Module>(network: N, optimizer_states: &[OptimizerState]) -> N {
    let mut averages = optimizer_states.iter().flat_map(|state| &state.average);
    map_trainable(network, |weights, _| averages.next().map_or(weights, Param::val))
}

/// Replaces each trainable parameter, which `change` sees flat and outside autodiff.
fn map_trainable<N: Module>(network: N, change: impl FnMut(Tensor<1>, &[usize]) -> Tensor<1>) -> N {
    struct Mapper<F>(F);
    impl<F: FnMut(Tensor<1>, &[usize]) -> Tensor<1>> ModuleMapper for Mapper<F> {
        fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
            if !parameter.is_require_grad() {
                return parameter;
            }
            parameter.map(|tensor| {
                let dimensions = tensor.dims();
                let changed = self.0(tensor.inner().reshape([-1]), &dimensions);
                changed.reshape(dimensions).autodiff().require_grad()
            })
        }
    }
    network.map(&mut Mapper(change))
}
