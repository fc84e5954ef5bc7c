# Loads into tables with foreign keys, sequences and partitions, beside other transactions.
use strict;
use warnings;

use Loads;
use Test::More;

my $node = new_server('main');

sub sql { return $node->safe_psql('postgres', $_[0]); }
sub session { return $node->background_psql('postgres', on_error_stop => 0); }

# Runs statements that may fail, and returns what the server complained of.
sub complaint
{
	my ($session, $statements) = @_;

	$session->query($statements);

	my $said = $session->{stderr};

	$session->{stderr} = '';
	return $said;
}

# Starts statements, and returns once they wait for a lock.
sub start_waiting
{
	my ($session, $statements) = @_;

	$session->query_until(qr/begun/, "\\echo begun\n$statements\n");
	$node->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'")
	  or die "never waited: $statements";
	return;
}

my ($loader, $other) = (session(), session());
my $load = "SELECT rows_loaded FROM gpu_tsv_load('child', gpu_file('$FILE'), '{\"limit\": 2000}');";
my $delete = "DELETE FROM parent WHERE code = 'c50';";

foreach my $parent ('plain', 'partitioned')
{
	my $fresh = "DROP TABLE IF EXISTS child, parent; CREATE TABLE parent (code text PRIMARY KEY, n int)"
	  . ($parent eq 'plain' ? ';' : ' PARTITION BY LIST (code); CREATE TABLE p PARTITION OF parent DEFAULT;')
	  . "INSERT INTO parent SELECT 'c' || generate_series(0, 99);
	     CREATE TABLE child (id int, code text REFERENCES parent, note text)";

	sql($fresh);
	$loader->query_safe("BEGIN; $load");
	is( complaint($other, "UPDATE parent SET n = 1; DELETE FROM parent WHERE code = 'c99'"),
		'', "$parent: the load locks only the keys that it uses");
	start_waiting($other, $delete);
	$loader->query_safe('COMMIT');
	like(complaint($other, 'SELECT'), qr/still referenced/, "$parent: a later deleter fails");

	foreach my $end ('COMMIT', 'ROLLBACK')
	{
		sql($fresh);
		$other->query_safe("BEGIN; $delete");
		start_waiting($loader, $load);
		$other->query_safe($end);
		like(
			complaint($loader, 'SELECT'),
			$end eq 'COMMIT' ? qr/Key \(code\)=\(c50\) is not present/ : qr/^$/,
			"$parent: the load waits for an earlier deleter's $end");
		is(sql('SELECT count(*) FROM child'), $end eq 'COMMIT' ? 0 : 2000, 'and is all or nothing');
	}

	# What the snapshot does not show. INSERT says what to expect.
	foreach my $level ('REPEATABLE READ', 'SERIALIZABLE')
	{
		foreach my $change ([ '', $delete ], [ $delete, "INSERT INTO parent VALUES ('c50')" ])
		{
			my @said;

			foreach my $fill ('INSERT INTO child SELECT * FROM expected WHERE id <= 2000;', $load)
			{
				sql("$fresh; $change->[0]");
				$loader->query_safe("BEGIN ISOLATION LEVEL $level; SELECT 1");
				$other->query_safe($change->[1]);
				push @said, (complaint($loader, "$fill ROLLBACK") =~ /ERROR: +(.*)/)[0] // '';
			}
			is($said[1], $said[0], "$parent, $level: as INSERT after $change->[1]");
		}
	}

	sql($fresh);
	$loader->query_safe("BEGIN; SAVEPOINT s; $load ROLLBACK TO s");
	is(complaint($other, $delete), '', "$parent: rolling back to a savepoint gives the keys up");
	like(complaint($loader, "$load ROLLBACK TO s"), qr/is not present/, 'so the next load fails');
	$loader->query_safe("INSERT INTO parent VALUES ('c50'); SAVEPOINT t; $load RELEASE t; COMMIT");
	is(sql('SELECT count(*) FROM child'), 2000, 'and the one after it stands alone');
}

# Write skew through a partition, and through the lookup of a key.
sql("CREATE TABLE split (id int, code text, note text, n bigserial) PARTITION BY RANGE (id);
     CREATE TABLE low PARTITION OF split FOR VALUES FROM (0) TO (10000);
     CREATE TABLE rest PARTITION OF split DEFAULT;
     CREATE TABLE flag (i int)");

my $load_split =
  "SELECT rows_loaded FROM gpu_tsv_load('split', gpu_file('$FILE'), '{\"columns\": [\"id\", \"code\", \"note\"]}');";

$other->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM rest');
$loader->query_safe("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM flag; $load_split");
$other->query_safe('INSERT INTO flag VALUES (1); COMMIT');
like(complaint($loader, 'COMMIT'), qr/could not serialize/, 'SERIALIZABLE sees rows in a partition');

# A partition is attached while the load waits for the default one.
sql('TRUNCATE split; CREATE TABLE late (LIKE split)');
$other->query_safe(
	'BEGIN; ALTER TABLE split ATTACH PARTITION late FOR VALUES FROM (20000) TO (21000)');
start_waiting($loader, $load_split);
$other->query_safe('COMMIT');
like(
	complaint($loader, 'SELECT'),
	qr/"rest" violates partition constraint/,
	'the default partition takes no rows of a new one');

# The sequence is logged as far as the load drew on it.
$loader->query_safe($load_split);
$_->quit foreach $loader, $other;
$node->stop('immediate');
$node->start;
is( sql("SELECT count(DISTINCT n), max(n) < nextval('split_n_seq') FROM split"),
	"$ROWS|t", 'no value of a sequence comes again after a crash');

stop_and_verify($node);
done_testing();
