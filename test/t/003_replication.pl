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
holds_none($standby, 'aborted', 'and none of an aborted load');
like(
	($standby->psql('postgres', load_sql('aborted')))[2],
	qr/read-only transaction/,
	'the standby refuses a load');

# Promoted, the standby serves as the subscriber.
$standby->promote;
$primary->append_conf('postgresql.conf', "wal_level = logical\nwal_consistency_checking = ''");
$primary->restart;
$_->safe_psql('postgres', "CREATE TABLE published ($COLUMNS)") foreach $primary, $standby;
$primary->safe_psql('postgres', 'CREATE PUBLICATION p FOR TABLE published');
$standby->safe_psql('postgres',
		"CREATE SUBSCRIPTION s CONNECTION '"
	  . $primary->connstr
	  . " dbname=postgres' PUBLICATION p WITH (copy_data = false)");

is( $primary->safe_psql('postgres', load_sql('published') . $route),
	"$ROWS\npages", 'logical decoding leaves the page route open');
$primary->wait_for_catchup('s');
holds_all($standby, 'published', 'the subscriber has every row');

stop_and_verify($_) foreach $standby, $primary;
done_testing();
