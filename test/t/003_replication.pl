# A streaming standby and a logical subscriber each receive every row.
use strict;
use warnings;

use Loads;
use PostgreSQL::Test::Cluster;
use Test::More;

my $primary = new_server('primary', 'wal_consistency_checking = all', allows_streaming => 1);
my $route = 'SELECT route FROM gpuxml_last_run();';

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

is( $primary->safe_psql(
		'postgres', "CREATE TABLE streamed ($COLUMNS);" . load_sql('streamed') . $route),
	"$ROWS\npages",
	'the primary takes pages');

# Partitions get a few rows at a time, so their last pages are filled by several records.
my $split = "(id int, code text, note text, n serial) PARTITION BY HASH (id);"
  . join '',
  map { "CREATE TABLE NAME_$_ PARTITION OF NAME FOR VALUES WITH (MODULUS 9, REMAINDER $_);" } 0 .. 8;
my $load_split = "SET gpuxml.batch_size = 60000;
	SELECT FROM gpu_tsv_load('NAME', gpu_file('$FILE'), '{\"columns\": [\"id\", \"code\", \"note\"]}');";
my $same_rows = "SELECT count(*) FROM NAME JOIN expected USING (id, code, note) WHERE n = id";

$primary->safe_psql('postgres', "CREATE TABLE NAME $split $load_split" =~ s/NAME/parts/gr);
$primary->safe_psql('postgres',
	"SET wal_compression = on; CREATE TABLE compressed ($COLUMNS);" . load_sql('compressed'));

# Ordinary records follow on pages that began as images.
$primary->safe_psql(
	'postgres', "
	DELETE FROM streamed WHERE id % 50 = 0;
	VACUUM streamed;
	INSERT INTO streamed SELECT * FROM expected WHERE id % 50 = 0;
	CREATE TABLE aborted ($COLUMNS);
	BEGIN; " . load_sql('aborted') . 'ROLLBACK; CREATE TABLE flushed ()');
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
holds_all($standby, 'streamed', 'the standby has every row');
holds_all($standby, 'compressed', 'also under wal_compression');
is($standby->safe_psql('postgres', $same_rows =~ s/NAME/parts/r), $ROWS, 'and in partitions');
cmp_ok($standby->safe_psql('postgres', 'SELECT last_value FROM parts_n_seq'),
	'>=', $ROWS, 'and its sequence has moved on');
holds_none($standby, 'aborted', 'and none of an aborted load');
like(
	($standby->psql('postgres', load_sql('aborted')))[2],
	qr/read-only transaction/,
	'the standby refuses a load');

# Promoted, the standby serves as the subscriber.
$standby->promote;
$primary->append_conf('postgresql.conf', "wal_level = logical\nwal_consistency_checking = ''\nlogical_decoding_work_mem = 64kB");
$primary->restart;
$_->safe_psql('postgres',
	"CREATE TABLE published ($COLUMNS); CREATE TABLE NAME $split" =~ s/NAME/shared/gr)
  foreach $primary, $standby;
$primary->safe_psql('postgres', 'CREATE PUBLICATION p FOR TABLE published, shared');
$standby->safe_psql('postgres',
		"CREATE SUBSCRIPTION s CONNECTION '"
	  . $primary->connstr
	  . " dbname=postgres' PUBLICATION p WITH (copy_data = false, streaming = on)");

is( $primary->safe_psql('postgres', load_sql('published') . $route),
	"$ROWS\npages", 'logical decoding leaves the page route open');
$primary->safe_psql('postgres',
	"BEGIN; SAVEPOINT s; $load_split ROLLBACK TO s; SELECT setval('NAME_n_seq', 1, false);
	 CHECKPOINT; SAVEPOINT t; $load_split COMMIT" =~ s/NAME/shared/gr);
$primary->wait_for_catchup('s');
is( $standby->safe_psql('postgres', "SELECT count(*), ($same_rows) FROM NAME" =~ s/NAME/shared/gr),
	"$ROWS|$ROWS", 'the subscriber has the rows of partitions, but for those rolled back');
holds_all($standby, 'published', 'the subscriber has every row');

stop_and_verify($_) foreach $standby, $primary;
done_testing();
