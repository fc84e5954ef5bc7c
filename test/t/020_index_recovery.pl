# Indexes that a load filled are sound on a standby, and after a crash in the middle of one.
use strict;
use warnings;

use Indexes;
use Loads;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = new_index_server('primary', 'wal_keep_size = 1GB', allows_streaming => 1);

sub sql { return $primary->safe_psql('postgres', $_[0]); }

sub new_standby
{
	my ($name, $settings) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init_from_backup($primary, 'base', has_streaming => 1);
	$node->append_conf('postgresql.conf', $settings);
	$node->start;
	return $node;
}

sql(create_sql('t') . "SELECT load_keys('t', 0, 29999, 3)");
$primary->backup('base');
my $standby = new_standby('standby', 'max_standby_streaming_delay = -1');

# The old rows have to stay in sight of the standby's scans, in both directions, as leaves split.
my $reader = begin_session($standby, 'SET enable_seqscan = off; SET enable_bitmapscan = off');

send_query(
	$reader, q{
	DO $$BEGIN
		WHILE NOT EXISTS (SELECT FROM t WHERE id = 59999) LOOP
			ASSERT (SELECT count(*) FROM (SELECT id FROM t ORDER BY id) s
			        WHERE id % 3 = 0 AND id < 30000) = 10000;
			ASSERT (SELECT count(*) FROM (SELECT id FROM t ORDER BY id DESC OFFSET 0) s
			        WHERE id % 3 = 0 AND id < 30000) = 10000;
		END LOOP;
	END$$});

my $checked = 'SET wal_consistency_checking = "all";';
my $before_splits = $primary->lsn('insert');

sql("$checked SELECT load_keys('t', 1, 29999, 3)");
my $after_splits = $primary->lsn('insert');

sql("$checked SELECT load_keys('t', 30000, 59999)");
is($reader->query('SELECT 1') . $reader->{stderr}, '1', 'a standby is read while leaves split');
$reader->quit;

# Dead items are deleted or moved, freed pages are used again, and ordinary records follow.
sql("$checked
     DELETE FROM t WHERE id BETWEEN 40000 AND 49999; VACUUM t; SELECT txid_current(); VACUUM t;
     DELETE FROM t WHERE id >= 50000;
     SET enable_seqscan = off; SET enable_bitmapscan = off;
     SELECT count(code) FROM t WHERE id BETWEEN 50000 AND 54999;
     SELECT load_keys('t', 40000, 59999)");
sql("$checked BEGIN; SELECT load_keys('t', 2, 29999, 3); ROLLBACK;
     INSERT INTO t SELECT i, 'c' || i % 97 FROM generate_series(2, 29999, 300) i");
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
$standby->promote;
indexes_are_sound($standby, 't', 50100, 'the standby has replayed the same pages');
stop_and_verify($standby);

# Recovery that ends between a split and the new page's downlink leaves that to the next writer.
{
	my ($records) = run_command(
		[
			'pg_waldump', '-r', 'Btree', '-p', $primary->data_dir . '/pg_wal',
			'-s', $before_splits, '-e', $after_splits
		]);
	my @splits = $records =~ /lsn: (\S+), prev \S+ desc: SPLIT_R/g;

	cmp_ok(scalar @splits, '>', 20, 'the load split leaves');

	my $node = new_standby('stopped',
		"recovery_target_lsn = '$splits[-10]'\nrecovery_target_action = promote");

	$node->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or die 'no promotion';

	my $incomplete = "SELECT count(*) FROM generate_series(1, pg_relation_size('t_pkey') / 8192 - 1) b,
		bt_page_stats('t_pkey', b) WHERE btpo_flags & 128 <> 0";

	is($node->safe_psql('postgres', $incomplete), 1, 'a split is incomplete');
	is($node->safe_psql('postgres', "SELECT load_keys('t', 1, 29999, 3); $incomplete"),
		"10000\n0", 'the next load finishes it');
	indexes_are_sound($node, 't', 20000, 'and the index is sound');
	stop_and_verify($node);
}

# The load has filled one index and half of the other when it has to wait, and the server crashes.
foreach my $full_page_writes (qw(on off))
{
	my $table = "crashed_$full_page_writes";

	$primary->append_conf('postgresql.conf', "full_page_writes = $full_page_writes");
	$primary->reload;
	sql(create_sql($table) . "SELECT load_keys('$table', 0, 39999, 2); CHECKPOINT");

	my $blocker = begin_session($primary, "BEGIN; INSERT INTO $table VALUES (20001)");
	my $loader = begin_session($primary);

	send_query($loader, "SELECT load_keys('$table', 1, 39999, 2)");
	wait_for($primary, 'transactionid');
	sql('SELECT pg_switch_wal()');
	$primary->stop('immediate');
	$_->{run}->kill_kill foreach $blocker, $loader;
	$primary->start;

	is(sql("SELECT entry_count('${table}_pkey')"), 30001, "$table: half of the keys had gone in");
	indexes_are_sound($primary, $table, 20000, "$table: only the old rows are left");
	sql("SELECT load_keys('$table', 1, 39999, 2)");
	$primary->stop('immediate');
	$primary->start;
	indexes_are_sound($primary, $table, 40000, "$table: a committed load is kept");
}

sub fill_sql { return "SELECT load_keys('$_[0]', $_[1], 39999, 2);"; }

$primary->append_conf('postgresql.conf', 'shared_buffers = 128kB');
$primary->restart;
sql(create_sql('fleeting') . 'ALTER TABLE fleeting SET UNLOGGED');
sql(fill_sql('fleeting', 0) . fill_sql('fleeting', 1));
indexes_are_sound($primary, 'fleeting', 40000, 'an unlogged table, with the fewest buffers');

# At the minimal level, an index that is new in the transaction is synced or logged at commit.
$primary->append_conf('postgresql.conf',
	"wal_level = minimal\nmax_wal_senders = 0\nshared_buffers = 16MB");
$primary->restart;

my %thresholds = (synced => '0', logged => '1GB');

sql("SET wal_skip_threshold = '$thresholds{$_}'; BEGIN;"
	  . create_sql($_) . fill_sql($_, 0) . fill_sql($_, 1) . 'COMMIT')
  foreach sort keys %thresholds;
$primary->stop('immediate');
$primary->start;
indexes_are_sound($primary, $_, 40000, "an index that was $_ at commit") foreach sort keys %thresholds;

stop_and_verify($primary);
done_testing();
