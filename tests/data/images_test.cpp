#include "kerata/images.h"

#include <zlib.h>

#include <cmath>

#include "core/file.h"
#include "kerata/io.h"
#include "support/testing.h"

namespace kerata {
namespace {

using test::rejects;

class Images : public ::testing::Test {
 protected:
  static std::filesystem::path fixture(const std::string& name) { return KERATA_DATA_FIXTURES "/images/" + name; }

  // The largest difference from what Pillow made, in levels of 255.
  static double difference(const std::string& name, const std::string& expected_name) {
    const Array expected = load_npz(fixture("expected.npz")).at(expected_name);
    const Shape& shape = expected.shape();
    const Array image = load_image(fixture(name), {shape[0], shape[1], shape[2]});
    EXPECT_EQ(image.dtype(), DType::UInt8);
    double most = 0;
    for (std::int64_t i = 0; i < image.size(); ++i) most = std::max(most, std::abs(image.at(i) - expected.at(i)));
    return most;
  }

  std::filesystem::path put(const std::string& name, const std::string& contents) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    write_file(folder_ / name, contents);
    return folder_ / name;
  }

  void put_pets() const {
    put("dog/b.JPG", read_file(fixture("mode_l.jpg")));
    put("dog/a/puppy.png", read_file(fixture("large.png")));
    put("cat/1.png", read_file(fixture("mode_p.png")));
    put("cat/._1.png", "not an image");
    put("cat/notes.txt", "not an image");
    put("empty/notes.txt", "not an image");
  }

  test::TemporaryFolder folder_;
  test::CapturedLog log_;
};

TEST_F(Images, EveryKindDecodesAsInPillow) {
  for (const char* name : {"rgba.png", "mode_rgb.png", "mode_l.png", "mode_la.png", "mode_p.png", "mode_1.png",
                           "sixteen_bits.png", "mode_rgb.jpg", "mode_l.jpg", "progressive.jpg"}) {
    EXPECT_EQ(difference(name, name), 0) << name;
  }
  EXPECT_LE(difference("mode_cmyk.jpg", "mode_cmyk.jpg"), 1);
  EXPECT_EQ(difference("rgba.png", "grey"), 0);
}

// The filters are alike but for the border, which zimg mirrors and Pillow leaves out.
TEST_F(Images, ResizingIsCloseToPillows) {
  EXPECT_LE(difference("mode_rgb.png", "mode_rgb.png enlarged"), 1);
  EXPECT_LE(difference("large.png", "large.png shrunk"), 3);
  EXPECT_LE(difference("large.jpg", "large.jpg shrunk"), 3);
}

TEST_F(Images, EachSubfolderIsAClass) {
  put_pets();
  const ImageFolder pets = load_image_folder(folder_.path(), {5, 7});
  EXPECT_EQ(pets.class_names, (std::vector<std::string>{"cat", "dog"}));
  EXPECT_EQ(pets.y.to_vector<std::int32_t>(), (std::vector{0, 1, 1}));
  EXPECT_EQ(pets.files, (std::vector{folder_ / "cat/1.png", folder_ / "dog/b.JPG", folder_ / "dog/a/puppy.png"}));
  EXPECT_TRUE(log_.has("notes.txt"));

  const ImageFolder mixed = load_image_folder(folder_.path(), {5, 7, 3, {"dog", "emu", "cat"}, 2});
  EXPECT_NE(mixed.files, pets.files);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(mixed.x.slice(i, i + 1).reshape({5, 7, 3}), load_image(mixed.files[i], {5, 7}));
    EXPECT_EQ(mixed.y.at(i), mixed.files[i] == pets.files[0] ? 2 : 0);
  }
  EXPECT_FALSE(load_image_folder(folder_ / "cat", {1, 1}).y.defined());
}

TEST_F(Images, PhotosAreUprightAndHarmlessWarningsPass) {
  const std::filesystem::path photos = KERATA_DATA_FIXTURES "/photos";
  const auto expected = load_npz(photos / "expected.npz");
  ASSERT_EQ(expected.size(), 18U);
  for (const auto& [name, pixels] : expected) {
    EXPECT_EQ(load_image(photos / name, {pixels.shape()[0], pixels.shape()[1]}), pixels) << name;
  }
  EXPECT_EQ(expected.at("exif_6.jpg").shape(), Shape({5, 3, 3}));
}

TEST_F(Images, AJpegWithAHoleInItsPixelsIsRefused) {
  std::string jpeg = read_file(fixture("large.jpg"));
  jpeg.replace(jpeg.size() / 2, jpeg.npos, "\xff\xd9");
  EXPECT_TRUE(rejects([&] { load_image(put("a.jpg", jpeg)); }, {"a.jpg", "premature end"}));
}

TEST_F(Images, NoImageIsPassedOver) {
  put_pets();
  const auto load = [&](bool labels = true) {
    return load_image_folder(folder_.path(), {.height = 2, .width = 2, .labels = labels});
  };
  for (const char* litter : {".DS_Store", "cat/Thumbs.db", "README", "model.keras", "__MACOSX/cat/1.png"})
    put(litter, "?");
  put("cat/2.jfif", read_file(fixture("mode_l.jpg")));
  put("dog/no extension", read_file(fixture("mode_l.png")));
  EXPECT_EQ(load().y.to_vector<std::int32_t>(), (std::vector{0, 0, 1, 1, 1}));

  for (const char* name : {"emu/a.WEBP", "cat/deep/scan.tif", "dog/moving", "b.heic"}) {
    const std::filesystem::path path = put(name, std::string_view(name).ends_with("moving") ? "GIF89a" : "?");
    EXPECT_TRUE(rejects(load, {name, "only PNG and JPEG"}));
    EXPECT_TRUE(rejects([&] { load(false); }, {name, "only PNG and JPEG"}));
    std::filesystem::remove(path);
  }
  put("loose.png", read_file(fixture("mode_l.png")));
  EXPECT_TRUE(rejects(load, {"loose.png", "no label"}));
  EXPECT_EQ(load(false).x.rows(), 6);
  EXPECT_FALSE(load(false).y.defined());
}

TEST_F(Images, AnEmptyClassKeepsItsNumber) {
  put_pets();
  put("cow/.gitkeep", "");
  EXPECT_EQ(load_image_folder(folder_.path(), {2, 2}).y.to_vector<std::int32_t>(), (std::vector{0, 2, 2}));
}

TEST_F(Images, BadFoldersAreNamed) {
  const auto load = [&](const ImageOptions& options = {4, 4}) { load_image_folder(folder_.path(), options); };
  EXPECT_TRUE(rejects(load, {"holds no .png"}));
  EXPECT_TRUE(rejects([&] { load_image_folder(folder_ / "absent"); }, {"absent", "No such file"}));
  put_pets();
  EXPECT_TRUE(rejects([&] { load({4, 4, 3, {"cat"}}); }, {"dog is not one of the classes"}));
  EXPECT_TRUE(rejects([&] { load({4, 4, 2}); }, {"1, 3 or 4 channels"}));
  EXPECT_TRUE(rejects([&] { load({0, 4}); }, {"0x4", "limits"}));
  put("cat/page.jpg", "<html>");
  EXPECT_TRUE(rejects(load, {"page.jpg", "neither a PNG nor a JPEG"}));
  put("dog/nothing.png", "");
  EXPECT_TRUE(rejects(load, {"2 of 5 images", "page.jpg", "nothing.png: it is empty"}));
  std::filesystem::create_directory_symlink(".", folder_ / "dog/loop");
  EXPECT_TRUE(rejects(load, {"more than 16 deep"}));
}

TEST_F(Images, AFileCutOffAnywhereIsRefused) {
  for (const char* name : {"rgba.png", "mode_rgb.jpg", "progressive.jpg"}) {
    const std::filesystem::path path = put(name, read_file(fixture(name)));
    for (auto size = std::filesystem::file_size(path); size-- > 0;) {
      std::filesystem::resize_file(path, size);
      EXPECT_TRUE(rejects([&] { load_image(path, {4, 4}); }, {name})) << size;
    }
  }
}

TEST_F(Images, AHugeSizeIsRefusedFromTheHeader) {
  std::string png = read_file(fixture("rgba.png"));
  png[18] = png[22] = 0x7F;  // The width's and the height's second byte.
  const auto checksum = crc32(0, reinterpret_cast<const Bytef*>(&png[12]), 17);
  for (int i = 0; i < 4; ++i) png[29 + i] = static_cast<char>(checksum >> (24 - 8 * i));
  EXPECT_TRUE(rejects([&] { load_image(put("a.png", png)); }, {"32524x32530", "limits"}));

  std::string jpeg = read_file(fixture("mode_rgb.jpg"));
  const std::size_t frame = jpeg.find("\xff\xc0");
  jpeg[frame + 5] = jpeg[frame + 7] = 0x7F;
  EXPECT_TRUE(rejects([&] { load_image(put("a.jpg", jpeg)); }, {"32524x32530", "limits"}));
}

}  // namespace
}  // namespace kerata
