//! cuBLASLt matmuls on CubeCL's own buffers and stream.
//!
//! CubeCL has no API for foreign launches. Each call is submitted to its device thread, where it is
//! ordered with the kernel launches around it. That relies on `cubecl-server`, whose version is
//! therefore pinned.

#![allow(unsafe_code, reason = "cuBLASLt is a C library")]

use std::{
    cell::RefCell,
    collections::{HashMap, hash_map::Entry},
    ffi::c_void,
    ptr,
    sync::LazyLock,
};

use burn::tensor::DType;
use cubecl::{cuda::CudaRuntime, device_handle::DeviceHandle, prelude::Client};
use cubecl_environment::{backtrace::BackTrace, stream::StreamId};
use cubecl_server::{
    runtime::Runtime,
    server::{BufferBinding, ServerError, ServerStorage},
    stream::{ExecuteScope, WriteScoped},
};
use cudarc::cublaslt::{
    result::{self as cublas, CublasError},
    sys::{
        self, cublasComputeType_t as ComputeType,
        cublasLtMatmulDescAttributes_t as MatmulAttribute,
        cublasLtMatmulPreferenceAttributes_t as PreferenceAttribute,
        cublasLtMatrixLayoutAttribute_t as LayoutAttribute, cudaDataType,
    },
};

use super::Operand;
use crate::tensor::GpuTensor;

type Server = <CudaRuntime as Runtime>::Server;

/// NVIDIA's recommendation for Hopper. Older GPUs use at most 4 MiB of it.
const WORKSPACE_BYTES: usize = 32 << 20;

/// Whether `client` is a CUDA device and libcublasLt is on the library path.
pub(super) fn is_available(client: &Client) -> bool {
    // SAFETY: it only tries to load the library.
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    client.name() == "cuda" && *IS_INSTALLED
}

/// Queues `output = lhs × rhs`. A failure, also one of an operand, is reported by the next read
/// that depends on `output`.
pub(super) fn launch(lhs: Operand, rhs: Operand, output: &GpuTensor) {
    // cuBLASLt is column-major, in which row-major `lhs × rhs` is `rhs × lhs`.
    let problem =
        Problem { a: Matrix::new(rhs), b: Matrix::new(lhs), d: Matrix::new(output.into()) };
    let client = output.client();
    let binding = |tensor: &GpuTensor| tensor.0.handle.clone().binding();
    let workspace = client.empty(WORKSPACE_BYTES).binding();
    let bindings = [binding(rhs.tensor), binding(lhs.tensor), binding(output), workspace];
    let (written, stream_id) = (vec![binding(output)], StreamId::current());
    DeviceHandle::<Server>::new(client.service_id().device).submit(move |server| {
        ExecuteScope::over(server, stream_id, written)
            .execute(|server| execute(server, stream_id, problem, &bindings));
    });
}

/// Runs on the device thread. `bindings` are those of A, B, D and the workspace.
fn execute(
    server: &mut Server,
    stream_id: StreamId,
    problem: Problem,
    bindings: &[BufferBinding; 4],
) -> Result<(), ServerError> {
    thread_local! {
        static PLANS: RefCell<Option<PlanCache>> = const { RefCell::new(None) };
    }
    let [a, b, d, workspace] = bindings;
    let mut get_pointer = |binding: &BufferBinding| {
        let resource = server.get_resource(binding.clone(), stream_id)?;
        // A captured graph replays against this address, so it must pin the page.
        if let Some(capture) = server.capturing(stream_id) {
            capture.touch(binding.stream, binding.memory.descriptor().location());
        }
        Ok::<_, ServerError>(resource.resource().ptr as *mut c_void)
    };
    let (a, b, d, workspace) =
        (get_pointer(a)?, get_pointer(b)?, get_pointer(d)?, get_pointer(workspace)?);
    let stream = server.write_streams().resolve(stream_id, bindings.iter())?.current().sys;
    let result = PLANS.with_borrow_mut(|cache| {
        let cache = match cache {
            Some(cache) => cache,
            None => {
                cache.insert(PlanCache { handle: cublas::create_handle()?, plans: HashMap::new() })
            }
        };
        let plan = match cache.plans.entry(problem) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Plan::new(cache.handle, problem)?),
        };
        let (alpha, beta) = (1.0_f32, 0.0_f32);
        // SAFETY: the pointers are live allocations of the sizes in `problem`, and every later use
        // of them is queued on the same stream. With `beta` zero, D is not read as C.
        unsafe {
            cublas::matmul(
                cache.handle,
                plan.descriptor,
                ptr::from_ref(&alpha).cast(),
                ptr::from_ref(&beta).cast(),
                a,
                plan.a,
                b,
                plan.b,
                d,
                plan.d,
                d,
                plan.d,
                &plan.algorithm,
                workspace,
                WORKSPACE_BYTES,
                stream.cast(),
            )
        }
    });
    result.map_err(|error| {
        let is_out_of_memory = error.0 == sys::cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED;
        let cause = if is_out_of_memory { "out of memory".to_owned() } else { error.to_string() };
        ServerError::Generic {
            reason: format!("cuBLASLt failed on {problem:?}: {cause}"),
            backtrace: BackTrace::capture(),
        }
    })
}

/// A batch of column-major matrices, as stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Matrix {
    rows: usize,
    columns: usize,
    batch_count: usize,
    is_transposed: bool,
    is_bf16: bool,
}

impl Matrix {
    fn new(Operand { tensor, is_transposed }: Operand) -> Self {
        let columns = tensor.0.meta.shape()[tensor.0.meta.num_dims() - 2];
        Self {
            rows: tensor.column_count(),
            columns,
            batch_count: tensor.row_count() / columns,
            is_transposed,
            is_bf16: tensor.dtype() == DType::BF16,
        }
    }

    fn create_layout(self) -> Result<sys::cublasLtMatrixLayout_t, CublasError> {
        let dtype = if self.is_bf16 { cudaDataType::CUDA_R_16BF } else { cudaDataType::CUDA_R_32F };
        let Self { rows, columns, .. } = self;
        let layout = cublas::create_matrix_layout(dtype, rows as u64, columns as u64, rows as i64)?;
        let (batch_count, batch_stride) = (self.batch_count as i32, (rows * columns) as i64);
        // SAFETY: each attribute has the type that cuBLASLt documents for it.
        unsafe {
            cublas::set_matrix_layout_attribute(
                layout,
                LayoutAttribute::CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                ptr::from_ref(&batch_count).cast(),
                size_of::<i32>(),
            )?;
            cublas::set_matrix_layout_attribute(
                layout,
                LayoutAttribute::CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                ptr::from_ref(&batch_stride).cast(),
                size_of::<i64>(),
            )?;
        }
        Ok(layout)
    }
}

/// `D = op(A) × op(B)`, in cuBLASLt's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Problem {
    a: Matrix,
    b: Matrix,
    d: Matrix,
}

/// Lives as long as the device thread. Callers round their shapes to a few sizes, which bounds it.
struct PlanCache {
    handle: sys::cublasLtHandle_t,
    plans: HashMap<Problem, Plan>,
}

/// The descriptors of one problem, and the algorithm that cuBLASLt's heuristic selects for it.
struct Plan {
    descriptor: sys::cublasLtMatmulDesc_t,
    a: sys::cublasLtMatrixLayout_t,
    b: sys::cublasLtMatrixLayout_t,
    d: sys::cublasLtMatrixLayout_t,
    algorithm: sys::cublasLtMatmulAlgo_t,
}

impl Plan {
    fn new(handle: sys::cublasLtHandle_t, problem: Problem) -> Result<Self, CublasError> {
        let compute_type = match problem.a.is_bf16 {
            true => ComputeType::CUBLAS_COMPUTE_32F,
            false => ComputeType::CUBLAS_COMPUTE_32F_FAST_TF32,
        };
        let descriptor = cublas::create_matmul_desc(compute_type, cudaDataType::CUDA_R_32F)?;
        let (a, b, d) =
            (problem.a.create_layout()?, problem.b.create_layout()?, problem.d.create_layout()?);
        let operations = [
            (MatmulAttribute::CUBLASLT_MATMUL_DESC_TRANSA, problem.a),
            (MatmulAttribute::CUBLASLT_MATMUL_DESC_TRANSB, problem.b),
        ];
        // SAFETY: each attribute has the type that cuBLASLt documents for it, and `preference` is
        // not used after it is destroyed.
        let heuristic = unsafe {
            for (attribute, matrix) in operations {
                // `CUBLAS_OP_N` is 0 and `CUBLAS_OP_T` is 1.
                let operation = i32::from(matrix.is_transposed);
                let value = ptr::from_ref(&operation).cast();
                cublas::set_matmul_desc_attribute(descriptor, attribute, value, size_of::<i32>())?;
            }
            let preference = cublas::create_matmul_pref()?;
            cublas::set_matmul_pref_attribute(
                preference,
                PreferenceAttribute::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                ptr::from_ref(&(WORKSPACE_BYTES as u64)).cast(),
                size_of::<u64>(),
            )?;
            let heuristic =
                cublas::get_matmul_algo_heuristic(handle, descriptor, a, b, d, d, preference);
            cublas::destroy_matmul_pref(preference)?;
            heuristic?
        };
        Ok(Self { descriptor, a, b, d, algorithm: heuristic.algo })
    }
}
