from op_case import case, floats, ints


def pair(*shape):
    return floats(*shape), floats(*shape)


CASES = [
    # One product, two stages, three stages of odd radices, and a prime factor that is too large for one product.
    *[case("fft", pair(*shape)) for shape in [(2, 6), (1,), (2, 1, 360), (3 * 37 * 41,), (2, 2 * 67)]],
    case("fft", (floats(3), floats(4))).refused("of one shape"),
    case("fft", pair(2, 0)).refused("from 1 to 2\\^24"),
    case("fft2", pair(2, 3, 4)),
    case("fft2", pair(67, 2)),
    case("ifft2", pair(2, 3, 4)),
    case("ifft2", pair(4)).refused("rank of at least 2"),
    case("rfft", floats(2, 8)),
    case("rfft", floats(2, 50), 71),
    case("rfft", ints(9), 5),
    case("rfft", floats(4), 2**40).refused("from 1 to 2\\^24"),
    case("irfft", pair(2, 5)),
    case("irfft", pair(2, 9), 7),
    case("irfft", pair(20), 128),
    case("extract_sequences", floats(2, 11), 4, 2),
    case("extract_sequences", ints(2, 2, 7), 3, 3),
    case("extract_sequences", floats(9, dtype="bfloat16"), 2, 3),
    case("extract_sequences", floats(2, 3), 4, 1),
    case("extract_sequences", floats(5), 2, 0).refused("sequence_stride"),
    case("stft", floats(2, 20), 5, 2, 8),
    case("stft", floats(21), 7, 3, 7, "hamming", False),
    case("stft", floats(2, 1, 12), 4, 4, 6, None),
    case("stft", floats(12), 4, 2, 4, floats(4, low=0.5)),
    case("stft", floats(3), 4, 2, 4, center=False).refused("too short"),
    case("stft", floats(9), 4, 2, 3).refused("fft_length must be from 4"),
    case("istft", pair(2, 6, 5), 6, 2, 8),
    case("istft", pair(5, 4), 7, 3, 7, 15, "hamming", False),
    case("istft", pair(2, 1, 4, 4), 4, 2, 6, window=None),
    case("istft", pair(4, 3), 3, 2, 4, 5, floats(3, low=0.5)),
    case("istft", pair(4, 3), 4, 2, 4, window=floats(3)).refused("sequence_length = 4"),
    *[case(window, length) for window in ["bartlett", "blackman", "hamming", "hanning"] for length in [6, 1]],
    case("hanning", 0),
    case("kaiser", 7, 14.0),
    case("kaiser", 4, floats()),
]
