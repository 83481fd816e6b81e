#include <fstream>

#include "core/cgroup.h"
#include "core/file.h"
#include "core/format.h"
#include "core/memory.h"
#include "support/environment.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

TEST(AtomicFile, TheOldFileStaysUntilCommit) {
  const test::TemporaryFolder folder;
  write_file(folder / "a", "old");
  {
    const AtomicFile abandoned(folder / "a");
    std::ofstream(abandoned.temporary()) << "half";
  }
  AtomicFile file(folder / "a");
  std::ofstream(file.temporary()) << "new";
  EXPECT_EQ(read_file(folder / "a"), "old");
  file.commit();
  EXPECT_EQ(read_file(folder / "a"), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(AtomicFile, BadPathsAreNamed) {
  const test::TemporaryFolder folder;
  EXPECT_TRUE(rejects([&] { write_file(folder / "absent/a", ""); }, {"absent/a", "No such file"}));
  EXPECT_TRUE(rejects([&] { write_file(folder.path(), ""); }, {"is a folder"}));
  EXPECT_TRUE(rejects([&] { read_file(folder / "absent"); }, {"absent", "No such file"}));
}

TEST(CacheFolder, FollowsTheEnvironment) {
  test::Environment environment;
  environment.set("KERATA_CACHE", "");
  environment.set("XDG_CACHE_HOME", "");
  environment.set("HOME", "/home");
  EXPECT_EQ(cache_folder(), "/home/.cache/kerata");
  environment.set("XDG_CACHE_HOME", "/xdg");
  EXPECT_EQ(cache_folder(), "/xdg/kerata");
  environment.set("KERATA_CACHE", "/own");
  EXPECT_EQ(cache_folder(), "/own");
}

TEST(Cgroup, ListsEachFolderDownToTheProcessInBothVersions) {
  const test::TemporaryFolder root;
  std::filesystem::create_directories(root / "proc/self");
  const std::filesystem::path base = root / "sys/fs/cgroup";
  write_file(root / "proc/self/cgroup", "0::/a/b\n");
  EXPECT_EQ(cgroup_folders("cpu", root.path()), (std::vector{base / "", base / "a", base / "a/b"}));
  write_file(root / "proc/self/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/a\n1:memory:/y\n");
  EXPECT_EQ(cgroup_folders("cpu", root.path()), (std::vector{base / "cpu,cpuacct", base / "cpu,cpuacct/a"}));
}

TEST(Memory, IsAlignedAndLimited) {
  for (const std::size_t bytes : {0, 1, 3 << 20}) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(allocate(bytes).get()) % 64, 0U);
  }
  EXPECT_NO_THROW(require_memory(memory_limit(), "the model"));
  EXPECT_TRUE(rejects([] { require_memory(memory_limit() + 1, "the model"); }, {"the model is too large for memory"}));
}

TEST(Format, BytesHaveThreeDigits) {
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(999'999), "1 MB");
  EXPECT_EQ(format_bytes(411'041'792), "411 MB");
  EXPECT_EQ(format_bytes(UINT64_MAX), "18.4 EB");
}

TEST(Format, ContextGoesInFrontOfAnInputError) {
  EXPECT_TRUE(rejects([] { with_context("a.npz", [] { reject("row {}", 3); }); }, {"a.npz: row 3"}));
}

TEST(Log, GoesToTheCurrentLoggerAlone) {
  const test::CapturedLog outer;
  {
    const test::CapturedLog inner;
    warn("{} rows", 2);
    EXPECT_EQ(inner.text(), "2 rows\n");
  }
  log(LogLevel::Info, "later");
  EXPECT_EQ(outer.text(), "later\n");
}

}  // namespace
}  // namespace kerata
