# A committed load survives a crash, at each WAL level that allows the page route.
use strict;
use warnings;

use Loads;
use Test::More;

my $node = new_server('main', 'max_wal_senders = 0');

foreach my $level (qw(replica minimal))
{
	$node->append_conf('postgresql.conf', "wal_level = $level");
	$node->restart;

	# At the minimal level, a table that is new in the transaction is synced or logged at commit.
	my %preambles = (
		existing => "CREATE TABLE TARGET ($COLUMNS); CHECKPOINT; BEGIN;",
		synced => "SET wal_skip_threshold = 0; BEGIN; CREATE TABLE TARGET ($COLUMNS);",
		logged => "SET wal_skip_threshold = '1GB'; CREATE TABLE TARGET ($COLUMNS);
		           BEGIN; TRUNCATE TARGET;");

	foreach my $kind (sort keys %preambles)
	{
		my $table = "${level}_$kind";

		is( $node->safe_psql(
				'postgres',
				($preambles{$kind} =~ s/TARGET/$table/gr)
				  . load_sql($table)
				  . 'COMMIT; SELECT route FROM gpuxml_last_run()'),
			"$ROWS\npages",
			"$table: loaded as pages");
	}
	$node->safe_psql('postgres',
		"CREATE UNLOGGED TABLE ${level}_unlogged ($COLUMNS);" . load_sql("${level}_unlogged"));

	$node->stop('immediate');
	$node->start;
	holds_all($node, "${level}_$_", "${level}_$_: all rows after a crash")
	  foreach sort keys %preambles;
	holds_none($node, "${level}_unlogged", "${level}_unlogged: empty after a crash");
}

stop_and_verify($node);
done_testing();
