//! Contiguous GPU tensors, the argument type of every kernel.

use burn::{
    backend::{Cube, cubecl::dtype_to_storage_type},
    tensor::{DType, Int, Shape, Tensor, TensorData},
};
use burn_cubecl::{
    kernel::into_contiguous, ops::numeric::empty_device_contiguous_dtype, tensor::CubeTensor,
};
use cubecl::prelude::{BufferArg, Client, ElemType};

/// A contiguous tensor outside autodiff. A clone chunk_count its buffer.
#[derive(Clone, Debug)]
pub(crate) struct GpuTensor(pub CubeTensor);

pub(crate) const EXPECTED_GPU_TENSOR: &str = "the tensor is on a GPU";

impl GpuTensor {
    pub fn new(tensor: CubeTensor) -> Self {
        Self(into_contiguous(tensor))
    }

    pub fn from_tensor<const D: usize>(tensor: Tensor<D>) -> Self {
        Self::new(tensor.try_into_primitive::<Cube>().expect(EXPECTED_GPU_TENSOR))
    }

    pub fn from_indices(tensor: &Tensor<1, Int>) -> Self {
        let tensor = tensor.clone().without_autodiff();
        Self::new(tensor.try_into_primitive::<Cube>().expect(EXPECTED_GPU_TENSOR))
    }

    pub fn into_tensor<const D: usize>(self) -> Tensor<D> {
        Tensor::from_primitive::<Cube>(self.0)
    }

    /// Allocates an uninitialised tensor on the same GPU.
    pub fn empty(&self, shape: impl Into<Shape>, dtype: DType) -> Self {
        let CubeTensor { client, device, .. } = &self.0;
        Self(empty_device_contiguous_dtype(client.clone(), device.clone(), shape.into(), dtype))
    }

    /// Copies `numbers` to the same GPU.
    pub fn upload(&self, numbers: Vec<i32>) -> Self {
        let (shape, CubeTensor { client, device, .. }) = ([numbers.len()].into(), &self.0);
        let handle = client.create(cubecl::bytes::Bytes::from_elems(numbers));
        Self(CubeTensor::new_contiguous(client.clone(), device.clone(), shape, handle, DType::I32))
    }

    pub fn overwrite(&self, data: TensorData) {
        self.client().write(&self.0.handle, data.into_bytes());
    }

    pub fn reshape(&self, shape: impl Into<Shape>) -> Self {
        let CubeTensor { client, device, handle, dtype, .. } = self.0.clone();
        Self(CubeTensor::new_contiguous(client, device, shape.into(), handle, dtype))
    }

    /// Returns a tensor that is safe to update in place, copying it if its buffer is shared.
    pub fn into_unique(self) -> Self {
        if self.0.can_mut() { self } else { Self::new(self.0.copy()) }
    }

    pub fn shape(&self) -> Shape {
        self.0.meta.shape().clone()
    }

    pub fn element_count(&self) -> usize {
        self.0.meta.num_elements()
    }

    /// The size of the last dimension.
    pub fn column_count(&self) -> usize {
        self.0.meta.shape()[self.0.meta.num_dims() - 1]
    }

    /// The product of all dimensions but the last.
    pub fn row_count(&self) -> usize {
        self.element_count() / self.column_count()
    }

    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub fn element(&self) -> ElemType {
        dtype_to_storage_type(self.0.dtype)
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn buffer(&self) -> BufferArg {
        self.0.clone().into_buffer_arg()
    }

    /// The largest supported vector size that divides `length`.
    pub fn vector_size(&self, length: usize) -> usize {
        let sizes = self.client().io_optimized_vector_sizes(self.dtype().size());
        sizes.filter(|&size| length.is_multiple_of(size)).max().unwrap_or(1)
    }
}
