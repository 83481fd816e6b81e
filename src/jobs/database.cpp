#include "jobs/database.h"

#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Statement.h>
#include <SQLiteCpp/Transaction.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/format.h"
#include "jobs/epoch_lines.h"
#include "jobs/job_folder.h"
#include "jobs/request_config.h"
#include "jobs/variables.h"

namespace kerata::jobs {
namespace {

// It also stands for the layout of a job's folder, and of a machine's.
constexpr int kSchemaVersion = 2;
constexpr int kBusyMilliseconds = 60'000;
constexpr std::size_t kPageBytes = 1 << 20;

// Times are seconds since 1970. A job's cost is as of its runner's last write.
constexpr const char* kSchema = R"(
  CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL UNIQUE, request TEXT NOT NULL, submitted REAL NOT NULL,
    state TEXT NOT NULL, message TEXT NOT NULL DEFAULT '', exit_code INTEGER, closed REAL,
    cost REAL NOT NULL DEFAULT 0, cancel_requested INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE attempts (
    job INTEGER NOT NULL REFERENCES jobs, number INTEGER NOT NULL, machine TEXT NOT NULL, outcome TEXT NOT NULL,
    requested REAL NOT NULL, deadline REAL, acquired REAL, started REAL, saved REAL, ended REAL,
    released INTEGER NOT NULL, log_bytes INTEGER NOT NULL, cost REAL NOT NULL, PRIMARY KEY (job, number));
  CREATE TABLE log (id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs, time REAL NOT NULL, text BLOB NOT NULL);
  CREATE INDEX log_by_job ON log (job, id);
  CREATE TABLE readings (
    job INTEGER NOT NULL REFERENCES jobs, name TEXT NOT NULL, epoch REAL NOT NULL, value REAL NOT NULL,
    PRIMARY KEY (job, epoch, name));
)";

template <class Value>
void bind_one(SQLite::Statement& statement, int place, const Value& value) {
  statement.bind(place, value);
}
template <class Value>
void bind_one(SQLite::Statement& statement, int place, const std::optional<Value>& value) {
  if (value) statement.bind(place, *value);
}
void bind_one(SQLite::Statement& statement, int place, std::string_view bytes) {
  statement.bind(place, bytes.data(), static_cast<int>(bytes.size()));
}

template <class... Values>
SQLite::Statement query(const SQLite::Database& connection, const char* sql, const Values&... values) {
  SQLite::Statement statement(connection, sql);
  int place = 0;
  (bind_one(statement, ++place, values), ...);
  return statement;
}

template <class Value>
std::optional<Value> unless_null(const SQLite::Column& column) {
  return column.isNull() ? std::nullopt : std::optional(static_cast<Value>(column));
}

template <class Enum>
Enum named(const std::string& name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (to_string(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  reject("the list of jobs is damaged: it has the unknown state {:?}", name);
}

void store_request(const SQLite::Database& connection, std::int64_t id, const Request& request) {
  query(connection, "UPDATE jobs SET request = ? WHERE id = ?", to_config(request).dump(), id).exec();
}

// Version 1 lacks two fields of a request, and holds the values of variables in logs and in closed jobs.
void upgrade_from_version_1(const SQLite::Database& connection) {
  for (auto job = query(connection, "SELECT id, request, closed FROM jobs ORDER BY id"); job.executeStep();) {
    const std::int64_t id = job.getColumn(0).getInt64();
    Config fields = Config::parse(job.getColumn(1).getString());
    const Request request = request_from(fields.set("variables", Config::Object()).set("allow_no_timer", false));
    store_request(connection, id, job.getColumn(2).isNull() ? request : without_values(request));
    for (auto piece = query(connection, "SELECT id, text FROM log WHERE job = ?", id); piece.executeStep();) {
      const std::string text = piece.getColumn(1).getString();
      const std::string hidden = without_values(text, request);
      if (hidden == text) continue;
      query(connection, "UPDATE log SET text = ? WHERE id = ?", std::string_view(hidden), piece.getColumn(0).getInt64())
          .exec();
    }
  }
}

SQLite::Database open_database(const std::filesystem::path& file) try {
  // Not by open(): closing a file drops the locks that this process's other connections hold on it.
  std::ignore = mknod(file.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  SQLite::Database connection(file.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, kBusyMilliseconds);
  make_private(file);  // SQLite gives its journal the same mode.
  connection.exec("PRAGMA secure_delete = ON");
  const auto version = [&] { return connection.execAndGet("PRAGMA user_version").getInt(); };
  if (version() < kSchemaVersion) {
    SQLite::Transaction transaction(connection, SQLite::TransactionBehavior::IMMEDIATE);
    if (version() == 0) connection.exec(kSchema);
    if (version() == 1) upgrade_from_version_1(connection);
    if (version() < kSchemaVersion) connection.exec(fmt::format("PRAGMA user_version = {}", kSchemaVersion));
    transaction.commit();
  }
  if (version() != kSchemaVersion) {
    reject("{} has version {}, but this Kerata reads version {}; use the newer Kerata that wrote it", file.string(),
           version(), kSchemaVersion);
  }
  return connection;
} catch (const SQLite::Exception& error) {
  reject("cannot use {}: {}", file.string(), error.what());
}

}  // namespace

Database::Database(const std::filesystem::path& registry) : connection_(open_database(file_in(registry))) {}

std::int64_t Database::add(const Job& job) {
  query(connection_, "INSERT INTO jobs (token, request, submitted, state) VALUES (?, ?, ?, ?)", job.token,
        to_config(job.request).dump(), job.submitted, std::string(to_string(job.state)))
      .exec();
  return connection_.getLastInsertRowid();
}

void Database::save(const Job& job, std::string_view new_log) try {
  const Time time = now();
  SQLite::Transaction transaction(connection_, SQLite::TransactionBehavior::IMMEDIATE);
  query(connection_, "UPDATE jobs SET state = ?, message = ?, exit_code = ?, closed = ?, cost = ? WHERE id = ?",
        std::string(to_string(job.state)), job.message, job.exit_code, job.closed, job.cost(time), job.id)
      .exec();
  if (job.closed) store_request(connection_, job.id, job.request);
  if (!job.attempts.empty()) {
    const Attempt& last = job.attempts.back();
    query(connection_, "REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", job.id, last.number,
          last.machine, std::string(to_string(last.outcome)), last.requested, last.deadline, last.acquired,
          last.started, last.saved, last.ended, static_cast<int>(last.released), last.log_bytes,
          job.request.prices.machine * last.paid_hours(time))
        .exec();
  }
  if (!new_log.empty()) {
    query(connection_, "INSERT INTO log (job, time, text) VALUES (?, ?, ?)", job.id, time, new_log).exec();
  }
  for (const auto& [epoch, name, value] : readings_in(new_log)) {
    // What is later than this reading is of work that was lost.
    query(connection_, "DELETE FROM readings WHERE job = ? AND epoch > ?", job.id, epoch).exec();
    query(connection_, "REPLACE INTO readings VALUES (?, ?, ?, ?)", job.id, name, epoch, value).exec();
  }
  transaction.commit();
} catch (const SQLite::Exception& error) {
  throw Error(fmt::format("cannot record the job in {}: {}", connection_.getFilename(), error.what()));
}

void Database::request_cancel(std::int64_t id) {
  query(connection_, "UPDATE jobs SET cancel_requested = 1 WHERE id = ? AND closed IS NULL", id).exec();
}

bool Database::cancel_requested(std::int64_t id) const {
  return query(connection_, "SELECT 1 FROM jobs WHERE id = ? AND cancel_requested", id).executeStep();
}

std::vector<Job> Database::jobs(std::optional<std::int64_t> id) {
  const SQLite::Transaction one_moment(connection_);
  std::vector<Job> jobs;
  for (auto row = query(connection_, "SELECT * FROM jobs WHERE ?1 IS NULL OR id = ?1 ORDER BY id", id);
       row.executeStep();) {
    jobs.push_back({.id = row.getColumn("id").getInt64(),
                    .token = row.getColumn("token").getString(),
                    .request = request_from(Config::parse(row.getColumn("request").getString())),
                    .state = named(row.getColumn("state").getString(), State::OutOfTime),
                    .message = row.getColumn("message").getString(),
                    .exit_code = unless_null<std::int64_t>(row.getColumn("exit_code")),
                    .submitted = row.getColumn("submitted").getDouble(),
                    .closed = unless_null<Time>(row.getColumn("closed")),
                    .attempts = attempts_of(row.getColumn("id").getInt64()),
                    .cancel_requested = row.getColumn("cancel_requested").getInt() != 0});
  }
  return jobs;
}

std::vector<Attempt> Database::attempts_of(std::int64_t id) const {
  std::vector<Attempt> attempts;
  for (auto row = query(connection_, "SELECT * FROM attempts WHERE job = ? ORDER BY number", id); row.executeStep();) {
    attempts.push_back({.number = row.getColumn("number").getInt64(),
                        .machine = row.getColumn("machine").getString(),
                        .outcome = named(row.getColumn("outcome").getString(), Outcome::Stopped),
                        .requested = row.getColumn("requested").getDouble(),
                        .deadline = unless_null<Time>(row.getColumn("deadline")),
                        .acquired = unless_null<Time>(row.getColumn("acquired")),
                        .started = unless_null<Time>(row.getColumn("started")),
                        .saved = unless_null<Time>(row.getColumn("saved")),
                        .ended = unless_null<Time>(row.getColumn("ended")),
                        .released = row.getColumn("released").getInt() != 0,
                        .log_bytes = row.getColumn("log_bytes").getInt64()});
  }
  return attempts;
}

LogPage Database::log(std::int64_t id, std::int64_t cursor) const {
  LogPage page{.cursor = cursor};
  auto row = query(connection_, "SELECT id, text FROM log WHERE job = ? AND id > ? ORDER BY id", id, cursor);
  while (page.text.size() < kPageBytes && row.executeStep()) {
    page.cursor = row.getColumn(0).getInt64();
    page.text += row.getColumn(1).getString();
  }
  return page;
}

std::int64_t Database::log_tail(std::int64_t id, std::int64_t bytes) const {
  auto row = query(connection_, "SELECT id, length(text) FROM log WHERE job = ? ORDER BY id DESC", id);
  for (; row.executeStep(); bytes -= row.getColumn(1).getInt64()) {
    if (bytes <= 0) return row.getColumn(0).getInt64();
  }
  return 0;
}

std::vector<Curve> Database::curves(std::int64_t id) const {
  std::vector<Curve> curves;
  auto row = query(connection_, "SELECT name, epoch, value FROM readings WHERE job = ? ORDER BY name, epoch", id);
  while (row.executeStep()) {
    const std::string name = row.getColumn(0).getString();
    if (curves.empty() || curves.back().name != name) curves.push_back({name});
    curves.back().points.push_back({row.getColumn(1).getDouble(), row.getColumn(2).getDouble()});
  }
  return curves;
}

}  // namespace kerata::jobs
