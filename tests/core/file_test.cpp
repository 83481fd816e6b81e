#include "core/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/testing.h"

namespace kerata {
namespace {

class ReplacingAFile : public ::testing::Test {
 protected:
  ~ReplacingAFile() override { umask(earlier_umask_); }

  static struct stat status_of(const std::filesystem::path& path) {
    struct stat status{};
    EXPECT_EQ(stat(path.c_str(), &status), 0) << path;
    return status;
  }
  static mode_t mode_of(const std::filesystem::path& path) { return status_of(path).st_mode & ALLPERMS; }

  mode_t earlier_umask_ = umask(027);
  test::TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "file";
};

TEST_F(ReplacingAFile, TheScratchIsPrivateAndANewFileFollowsTheUmask) {
  AtomicFile file(path_);
  EXPECT_EQ(mode_of(file.temporary()), 0600U);
  file.commit();
  EXPECT_EQ(mode_of(path_), 0640U);
}

TEST_F(ReplacingAFile, KeepsItsModeUnlessItIsASecret) {
  write_file(path_, "old");
  for (const mode_t mode : {0600, 0755, 0666}) {
    chmod(path_.c_str(), mode);
    write_file(path_, "new");
    EXPECT_EQ(mode_of(path_), mode);
  }
  write_private_file(path_, "secret");
  EXPECT_EQ(mode_of(path_), 0600U);
}

TEST_F(ReplacingAFile, KeepsItsOwner) {
  write_file(path_, "old");
  if (chown(path_.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "only root can give a file away";
  write_file(path_, "new");
  EXPECT_EQ(status_of(path_).st_uid, 1234U);
  EXPECT_EQ(status_of(path_).st_gid, 5678U);
}

TEST_F(ReplacingAFile, FollowsLinksAlsoToAFileThatIsNotThereYet) {
  std::filesystem::create_directory(folder_ / "far");
  std::filesystem::create_symlink("far/second", path_);
  std::filesystem::create_symlink("../real", folder_ / "far/second");
  for (const char* contents : {"made", "replaced"}) {
    write_file(path_, contents);
    EXPECT_EQ(read_file(folder_ / "real"), contents);
    EXPECT_TRUE(is_symlink(path_) && is_symlink(folder_ / "far/second"));
  }
  std::filesystem::create_symlink("loop", folder_ / "loop");
  EXPECT_TRUE(test::rejects([&] { write_file(folder_ / "loop", ""); }, {"loop", "symbolic links"}));
}

TEST_F(ReplacingAFile, APipeIsWrittenToAndStays) {
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  const int reader = open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  write_file(path_, "through");
  std::string received(7, ' ');
  EXPECT_EQ(read(reader, received.data(), received.size()), 7);
  close(reader);
  EXPECT_EQ(received, "through");
  EXPECT_TRUE(is_fifo(path_));
}

TEST_F(ReplacingAFile, AnOpenFileIsAppendedToAsBehindARedirection) {
  write_file(path_, "log ");
  const int output = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  write_file("/dev/fd/" + std::to_string(output), "more");
  close(output);
  EXPECT_EQ(read_file(path_), "log more");
}

}  // namespace
}  // namespace kerata
