// Damage that makes the HDF5 library crash or loop.

#include <hdf5.h>

#include <csignal>
#include <cstdlib>
#include <random>
#include <thread>

#include "core/file.h"
#include "data/zip.h"
#include "formats/hdf5/sandbox.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "support/testing.h"

namespace kerata {
namespace {

class DamagedHdf5 : public ::testing::Test {
 protected:
  test::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "damaged.h5";
  std::string whole_ = data::ZipReader(std::filesystem::path(KERATA_OLD_FILES) / "keras-2.13.1.zip").read("adam.h5");
  test::CapturedLog log_;
};

// HDF5 walks the heap of texts by each object's size, and stays in place at one whose size is 0.
TEST_F(DamagedHdf5, AHeapOnWhichTheLibraryLoopsIsAnError) {
  write_file(path_, whole_.replace(whole_.find("GCOL") + 16, 64, 64, '\0'));
  EXPECT_TRUE(test::rejects([&] { load_model(path_); }, {"damaged.h5", "cut off or damaged"}));
}

// A plain HDF5 file has no checksums, so damage to a weight's values, or to spare room, cannot be seen.
// KERATA_TEST_TRIALS asks for a longer sweep.
TEST_F(DamagedHdf5, ZeroedOrFlippedBytesLoadOrAreAnInputError) {
  const Model model = Sequential{Input({3}), Dense(2)};
  model.save(folder_ / "whole.keras");
  const data::ZipReader archive(folder_ / "whole.keras");
  auto damage = [random = std::mt19937(3)](std::string bytes) mutable {
    const bool zero = random() % 2 == 0;
    const std::size_t length = std::size_t{1} << (random() % 10), first = random() % (bytes.size() - length);
    for (char& byte : std::span(bytes).subspan(first, length)) byte = static_cast<char>(zero ? 0 : byte ^ random());
    return bytes;
  };
  const char* asked = std::getenv("KERATA_TEST_TRIALS");
  const int trials = asked != nullptr ? std::stoi(asked) : 60;
  int refusals = 0;
  ::testing::internal::CaptureStderr();
  for (int trial = 0; trial < trials; ++trial) {
    if (trial % 2 == 0) {
      write_file(path_, damage(whole_));
    } else {
      data::ZipWriter copy(path_);
      for (const std::string& name : archive.names()) {
        copy.add(name, name.ends_with(".h5") ? damage(archive.read(name)) : archive.read(name));
      }
      copy.commit();
    }
    try {
      load_model(path_);
    } catch (const InputError&) {
      ++refusals;
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  EXPECT_GT(refusals, trials / 5);
}

TEST_F(DamagedHdf5, ACrashEndsOnlyTheSandboxAndRunsNoHandlerOfTheProgram) {
  const auto earlier = std::signal(SIGSEGV, [](int) {});
  const formats::Sandbox sandbox([](const formats::Channel& channel) {
    std::raise(SIGSEGV);
    channel.send_texts({"survived"});
  });
  std::signal(SIGSEGV, earlier);
  EXPECT_THROW(sandbox.channel().receive_texts(), formats::ChannelClosed);
}

TEST_F(DamagedHdf5, AGoodFileLoadsWhileTheProgramUsesHdf5InAnotherThread) {
  hbool_t is_thread_safe = false;
  H5is_library_threadsafe(&is_thread_safe);
  if (!is_thread_safe) GTEST_SKIP() << "this HDF5 is for one thread at a time";
  write_file(path_, whole_);
  const std::jthread other([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) H5Pclose(H5Pcreate(H5P_FILE_ACCESS));
  });
  for (int round = 0; round < 3; ++round) EXPECT_EQ(load_model(path_).count_params(), 8);
}

}  // namespace
}  // namespace kerata
