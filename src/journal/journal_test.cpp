#include "journal/journal.h"

#include <gtest/gtest.h>

#include <random>

namespace gpuwhy::journal {
namespace {

class JournalTest : public testing::Test {
 protected:
  Bytes write(const std::vector<size_t>& sizes) {
    Writer writer = Writer::create(path).value();
    for (const size_t size : sizes) {
      Bytes& record = records.emplace_back(size);
      std::ranges::generate(record, std::ref(random));
      EXPECT_TRUE(writer.append(record));
    }
    EXPECT_TRUE(writer.flush());
    Bytes file(std::filesystem::file_size(path));
    EXPECT_TRUE(File::open(path)->read_at(0, file));
    return file;
  }

  std::vector<Bytes> read(ByteView file) {
    EXPECT_TRUE(File::create(path)->append(file));
    std::vector<Bytes> found;
    Result<Reader> reader = Reader::open(path);
    while (const auto record = reader ? reader->next().value() : std::nullopt) {
      found.emplace_back(record->begin(), record->end());
    }
    return found;
  }

  std::vector<Bytes> records_before(size_t offset) {
    std::vector<Bytes> whole;
    size_t end = 8;
    for (const Bytes& record : records) {
      end += 8 + record.size();
      if (end <= offset) whole.push_back(record);
    }
    return whole;
  }

  TemporaryFolder folder = TemporaryFolder::beside(Path(testing::TempDir()) / "journal").value();
  Path path = folder.path() / "journal";
  std::mt19937 random{3};
  std::vector<Bytes> records;
};

TEST_F(JournalTest, RecordsOfAnySizeComeBack) {
  const Bytes file = write({0, 1, 300'000, 5, 200'000, 100'000, 2'000'000, 7});
  EXPECT_EQ(read(file), records);
}

TEST_F(JournalTest, EveryTruncationKeepsTheWholeRecordsBeforeIt) {
  const Bytes file = write({3, 0, 40, 17});
  for (size_t size = 0; size <= file.size(); ++size) {
    EXPECT_EQ(read(ByteView(file).first(size)), records_before(size)) << size;
  }
}

TEST_F(JournalTest, ReadingStopsAtADamagedByte) {
  const Bytes file = write({3, 40, 17});
  for (size_t offset = 0; offset < file.size(); ++offset) {
    Bytes damaged = file;
    damaged[offset] ^= 1 + random() % 255;
    EXPECT_EQ(read(damaged), records_before(offset)) << offset;
  }
}

TEST(Journal, AFullDiskIsNamed) {
  Writer writer = Writer::create("/dev/full").value();
  EXPECT_NE(writer.flush().error().message.find("the disk is full"), std::string::npos);
}

}  // namespace
}  // namespace gpuwhy::journal
