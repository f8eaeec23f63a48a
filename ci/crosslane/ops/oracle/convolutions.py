"""Convolutions in any number of dimensions, one tap of the kernel at a time.

An image is [batch, channel, *place]. Strides, paddings and dilations are in the order of `place`.
"""

from collections.abc import Sequence

import numpy as np

from crosslane.formats.blocks import Reals

_BOTH = slice(None), slice(None)  # all of the first two dimensions


def convolved_length(image: int, kernel: int, stride: int, padding: int, dilation: int) -> int:
    return (image + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1


def convolve(
    kernel: Reals,
    image: Reals,
    strides: Sequence[int],
    paddings: Sequence[int],
    dilations: Sequence[int],
    *,
    is_depthwise: bool = False,
) -> Reals:
    """The kernel is [output channel, input channel, *tap]."""
    settings = image.shape[2:], kernel.shape[2:], strides, paddings, dilations
    lengths = list(map(convolved_length, *settings))
    padded = np.pad(image, [(0, 0), (0, 0), *((padding, padding) for padding in paddings)])
    result = np.zeros((len(image), len(kernel), *lengths))
    for tap in np.ndindex(kernel.shape[2:]):
        places = (
            slice(at * dilation, at * dilation + (length - 1) * stride + 1, stride)
            for at, dilation, length, stride in zip(tap, dilations, lengths, strides, strict=True)
        )
        rule = "ci,bc...->bc..." if is_depthwise else "oc,bc...->bo..."
        result += np.einsum(rule, kernel[*_BOTH, *tap], padded[*_BOTH, *places])
    return result


def convolve_transposed(kernel: Reals, image: Reals, stride: int) -> Reals:
    """Each place of the image adds a copy of the kernel, [input channel, output channel, *tap]."""
    spans = [(length - 1) * stride + 1 for length in image.shape[2:]]
    lengths = (span + taps - 1 for span, taps in zip(spans, kernel.shape[2:], strict=True))
    result = np.zeros((len(image), kernel.shape[1], *lengths))
    for tap in np.ndindex(kernel.shape[2:]):
        places = (slice(at, at + span, stride) for at, span in zip(tap, spans, strict=True))
        result[*_BOTH, *places] += np.einsum("co,bc...->bo...", kernel[*_BOTH, *tap], image)
    return result
