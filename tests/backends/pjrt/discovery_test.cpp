#include "backends/pjrt/discovery.h"

#include "backends/pjrt/tpu_slice.h"
#include "core/file.h"
#include "support/environment.h"
#include "support/testing.h"

namespace kerata::backends::pjrt {
namespace {

using test::rejects;

std::filesystem::path create(const std::filesystem::path& path, std::string_view contents = "") {
  std::filesystem::create_directories(path.parent_path());
  write_file(path, contents);
  return path;
}

TEST(Hardware, ATpuIsKnownByItsVendorAndDevice) {
  const test::TemporaryFolder root;
  const auto add_card = [&](const char* slot, const char* vendor, const char* device) {
    create(root / "sys/bus/pci/devices" / slot / "vendor", vendor);
    create(root / "sys/bus/pci/devices" / slot / "device", device);
  };
  EXPECT_FALSE(hardware_present(Platform::Tpu, root.path()));
  add_card("0000:00:01.0", "0x1ae0\n", "0x0042\n");  // Google's network card.
  add_card("0000:00:02.0", "0x8086\n", "0x0063\n");
  EXPECT_FALSE(hardware_present(Platform::Tpu, root.path()));
  add_card("0000:00:03.0", "0x1ae0\n", "0x0063\n");
  EXPECT_TRUE(hardware_present(Platform::Tpu, root.path()));
}

TEST(Hardware, TheEighthGenerationIsKnown) {
  for (const char* device : {"0x007c\n", "0x0083\n"}) {
    const test::TemporaryFolder root;
    create(root / "sys/bus/pci/devices/0000:00:04.0/vendor", "0x1ae0\n");
    create(root / "sys/bus/pci/devices/0000:00:04.0/device", device);
    EXPECT_TRUE(hardware_present(Platform::Tpu, root.path())) << device;
  }
}

TEST(Hardware, ASliceOfSeveralHostsIsRefused) {
  const test::TemporaryFolder root;
  test::Environment environment;
  for (const char* name : {"TPU_PROCESS_BOUNDS", "TPU_HOST_BOUNDS", "TPU_WORKER_HOSTNAMES"}) environment.set(name, "");
  const auto check = [&] { require_one_tpu_host(root.path()); };
  EXPECT_NO_THROW(check());
  create(root / "home/tpu-runtime/tpu-env", "CHIPS_PER_HOST_BOUNDS=2,4,1\nHOST_BOUNDS=1,1,1\nTOPOLOGY=2x4\n");
  EXPECT_NO_THROW(check());
  environment.set("TPU_WORKER_HOSTNAMES", "pod-0.slice,pod-1.slice,pod-2.slice,pod-3.slice");
  EXPECT_TRUE(rejects(check, {"slice of several", "TPU_WORKER_HOSTNAMES names 4"}));
  environment.set("TPU_WORKER_HOSTNAMES", "");
  create(root / "home/tpu-runtime/tpu-env", "CHIPS_PER_HOST_BOUNDS=2,2,1\nHOST_BOUNDS=1,1,16\n");
  EXPECT_TRUE(rejects(check, {"slice of several", "HOST_BOUNDS=1,1,16"}));
  environment.set("TPU_PROCESS_BOUNDS", "1,1,1");
  EXPECT_NO_THROW(check());
  environment.set("TPU_PROCESS_BOUNDS", "2,1,1");
  EXPECT_TRUE(rejects(check, {"TPU_PROCESS_BOUNDS is 2,1,1"}));
}

TEST(Hardware, AGpuIsKnownByItsDriver) {
  const test::TemporaryFolder root;
  EXPECT_FALSE(hardware_present(Platform::Gpu, root.path()));
  create(root / "dev/nvidiactl");
  EXPECT_TRUE(hardware_present(Platform::Gpu, root.path()));
}

TEST(Hardware, NoPluginIsLoadedWithoutIt) {
  test::Environment environment;
  environment.set("KERATA_PJRT_PLUGIN", KERATA_OLD_PLUGIN);
  for (const auto& [platform, place] : {std::pair{Platform::Tpu, "/sys/bus/pci"}, {Platform::Gpu, "/dev/nvidiactl"}}) {
    EXPECT_TRUE(rejects([&] { make_pjrt_backend(platform); },
                        {hardware_present(platform) ? "version 0.40" : place, "pip install", "KERATA_PJRT_PLUGIN"}));
  }
}

class PluginSearch : public ::testing::Test {
 protected:
  PluginSearch() {
    environment.set("KERATA_PJRT_PLUGIN", "");
    environment.set("PYTHONPATH", folder / "target");
    environment.set("VIRTUAL_ENV", folder / "venv");
    environment.set("CONDA_PREFIX", "");
    environment.set("HOME", folder / "home");
    environment.set("PATH", folder / "python/bin");
  }

  test::TemporaryFolder folder;
  test::Environment environment;
};

TEST_F(PluginSearch, LooksWherePipInstalls) {
  create(folder / "python/bin/python3");
  // Each is preferred to those before it.
  for (const char* place : {"python/lib/python3/dist-packages", "home/.local/lib/python3.12/site-packages",
                            "venv/lib64/python3.11/site-packages", "target", "home/.local/share/kerata/plugins"}) {
    const auto library = create(folder / place / "jax_plugins/xla_cuda12/xla_cuda_plugin.so");
    EXPECT_EQ(find_plugin(Platform::Gpu), library);
  }
}

TEST_F(PluginSearch, LooksBehindALinkToPython) {
  std::filesystem::create_directories(folder / "python/bin");
  std::filesystem::create_symlink(create(folder / "real/bin/python3.13"), folder / "python/bin/python3");
  const auto library = create(folder / "real/lib/python3.13/site-packages/libtpu/libtpu.so");
  EXPECT_EQ(find_plugin(Platform::Tpu), std::filesystem::canonical(library));
}

TEST_F(PluginSearch, LooksBehindPyenvsShimAtTheChosenVersionFirst) {
  environment.set("PATH", create(folder / "pyenv/shims/python3").parent_path());
  environment.set("PYENV_VERSION", "");
  const auto install_in = [&](const char* version) {
    return create(folder / "pyenv/versions" / version / "lib/python3/site-packages/libtpu/libtpu.so");
  };
  const auto oldest = install_in("3.9.2"), middle = install_in("3.11.4"), newest = install_in("3.12.8");
  EXPECT_EQ(find_plugin(Platform::Tpu), newest);
  create(folder / "pyenv/version", "3.9.2\n");
  EXPECT_EQ(find_plugin(Platform::Tpu), oldest);
  environment.set("PYENV_VERSION", "3.11");
  EXPECT_EQ(find_plugin(Platform::Tpu), middle);
}

TEST_F(PluginSearch, TheVariableNamesLibrariesOrFolders) {
  const auto tpu = create(folder / "packages/libtpu/libtpu.so");
  const auto cpu = find_plugin(Platform::XlaCpu);
  environment.set("KERATA_PJRT_PLUGIN", "/opt/my_cuda.so:" + (folder / "packages").string());
  EXPECT_EQ(find_plugin(Platform::Gpu), "/opt/my_cuda.so");
  EXPECT_EQ(find_plugin(Platform::Tpu), tpu);
  EXPECT_EQ(find_plugin(Platform::XlaCpu), cpu);
}

TEST_F(PluginSearch, SaysWhereItLookedAndWhatToInstall) {
  if (plugin_installed(Platform::Tpu)) GTEST_SKIP() << "libtpu is installed for the whole machine";
  EXPECT_TRUE(rejects([] { require_plugin(Platform::Tpu); },
                      {"libtpu/libtpu.so", folder / "target", "share/kerata/plugins", "pip install libtpu"}));
}

TEST_F(PluginSearch, RefusesAMissingBrokenOrOldPlugin) {
  const auto refuses = [&](const std::string& library, const std::string& cause) {
    environment.set("KERATA_PJRT_PLUGIN", library);
    return rejects([] { make_pjrt_backend(Platform::XlaCpu); }, {library, cause, "pip install"});
  };
  EXPECT_TRUE(refuses(folder / "missing.so", "No such file"));
  EXPECT_TRUE(refuses(create(folder / "text.so", "not a library"), "cannot load"));
  EXPECT_TRUE(refuses(KERATA_OLD_PLUGIN, "version 0.40"));
}

}  // namespace
}  // namespace kerata::backends::pjrt
