#pragma once

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>
#include <torch/types.h>

// Stands in for a GPU, under a name that this LibTorch has no device for. It holds and copies tensors, and
// refuses every other operation. Include it in one file of a program.
namespace ratchet::test::second_device {

inline const torch::Device kDevice(torch::kXPU, 0);

struct Allocator final : c10::Allocator {
  c10::DataPtr allocate(std::size_t bytes) const override {
    void* data = c10::alloc_cpu(bytes);
    return {data, data, c10::free_cpu, kDevice};
  }
};

inline torch::Tensor make(c10::IntArrayRef sizes, c10::IntArrayRef strides, c10::optional<torch::Dtype> type,
                          c10::optional<torch::Layout> /*layout*/, c10::optional<torch::Device> /*device*/,
                          c10::optional<bool> /*pinned*/) {
  static Allocator allocator;
  return at::detail::empty_strided_generic(
      sizes, strides, &allocator, c10::DispatchKeySet(c10::DispatchKey::XPU), type.value_or(torch::kFloat));
}

inline torch::Tensor make_dense(c10::IntArrayRef sizes, c10::optional<torch::Dtype> type,
                                c10::optional<torch::Layout> layout, c10::optional<torch::Device> device,
                                c10::optional<bool> pinned, c10::optional<torch::MemoryFormat> /*format*/) {
  return make(sizes, torch::empty(sizes).strides(), type, layout, device, pinned);
}

inline torch::Tensor copy(const torch::Tensor& from, const torch::Tensor& to, bool /*non_blocking*/) {
  const auto memory_of = [](const torch::Tensor& tensor) {
    return torch::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.scalar_type());
  };
  memory_of(to).copy_(memory_of(from));
  return to;
}

inline c10::Scalar read(const torch::Tensor& tensor) { return tensor.cpu().item(); }

TORCH_LIBRARY_IMPL(aten, XPU, kernels) {
  kernels.impl("empty_strided", make);
  kernels.impl("empty.memory_format", make_dense);
  kernels.impl("_local_scalar_dense", read);
  kernels.impl("_copy_from", copy);
}

C10_REGISTER_GUARD_IMPL(XPU, c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::XPU>)

}  // namespace ratchet::test::second_device
