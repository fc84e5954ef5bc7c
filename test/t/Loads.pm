# What the TAP tests share: a server, a file of rows, and checks on a table loaded from it.
package Loads;

use strict;
use warnings;

use Exporter 'import';
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw($ROWS $COLUMNS $FILE new_server load_sql holds_all holds_none
  begin_blocked_load stop_and_verify);

our $ROWS = 30_000;
our $COLUMNS = 'id int PRIMARY KEY, code text, note text';
our $FILE = PostgreSQL::Test::Utils::tempdir_short() . '/rows.tsv';

my $DIGEST = 'SELECT count(*), sum(hashtextextended(t::text, 0)) FROM';

# A started server with checksums. Its table `expected` holds the rows of $FILE, of which every
# hundredth needs TOAST.
sub new_server
{
	my ($name, $settings, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init(%options, extra => [ '--data-checksums', '--wal-segsize=1', '-E', 'UTF8' ]);
	$node->append_conf(
		'postgresql.conf', "
		shared_buffers = 16MB
		gpuxml.device = host
		session_preload_libraries = gpuxml
		autovacuum = off
		max_wal_size = 1GB
		log_statement = none
		" . ($settings // ''));
	$node->start;
	$node->safe_psql(
		'postgres', "
		CREATE EXTENSION gpuxml;
		CREATE EXTENSION amcheck;
		CREATE TABLE expected AS
		SELECT i AS id, 'c' || i % 97 AS code,
		       (SELECT string_agg(md5((i + j)::text), '')
		        FROM generate_series(0, CASE WHEN i % 100 = 0 THEN 150 ELSE i % 3 END) j) AS note
		FROM generate_series(1, $ROWS) i;
		COPY (SELECT * FROM expected ORDER BY id) TO '$FILE'");
	return $node;
}

sub load_sql
{
	my ($table) = @_;
	return "SELECT rows_loaded FROM gpu_tsv_load('$table', gpu_file('$FILE'));";
}

# Checks the structure of a table, its TOAST table and their indexes. A query that prints nothing.
sub amcheck_sql
{
	my ($table) = @_;
	return "SELECT * FROM verify_heapam('$table', check_toast => true);
		SELECT FROM pg_index, pg_class c, bt_index_check(indexrelid, true)
		WHERE c.oid = '$table'::regclass AND indrelid IN (c.oid, c.reltoastrelid);";
}

sub holds
{
	my ($node, $table, $rows, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 2;

	is( $node->safe_psql('postgres', amcheck_sql($table) . "$DIGEST $table t") =~ s/^\n+//r,
		$node->safe_psql('postgres', "$DIGEST $rows t"), $name);
	return;
}

sub holds_all  { return holds($_[0], $_[1], 'expected', $_[2]); }
sub holds_none { return holds($_[0], $_[1], '(TABLE expected LIMIT 0)', $_[2]); }

# Starts a load that stops behind another session's uncommitted row. That row's key is two thirds
# through the file, and is met a little later, since keys enter the index in groups.
# Returns that session, the load's, and the load's process id.
sub begin_blocked_load
{
	my ($node, $table, $settings) = @_;
	my $blocker = $node->background_psql('postgres', on_error_stop => 0);
	my $loader = $node->background_psql('postgres', on_error_stop => 0);

	$blocker->query_safe("BEGIN; INSERT INTO $table VALUES (" . $ROWS * 2 / 3 . ')');

	my $pid = $loader->query_safe(($settings // '') . 'SELECT pg_backend_pid()');

	$loader->query_until(qr/begun/, "\\echo begun\n" . load_sql($table) . "\n");
	$node->poll_query_until('postgres',
		"SELECT wait_event = 'transactionid' FROM pg_stat_activity WHERE pid = $pid")
	  or die 'the load never waited';
	return ($blocker, $loader, $pid);
}

sub stop_and_verify
{
	my ($node) = @_;

	$node->stop;
	command_ok([ 'pg_checksums', '--check', '-D', $node->data_dir ],
		'checksums hold on ' . $node->name);
	return;
}

1;
