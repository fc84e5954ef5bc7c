# Loads beside readers, writers, VACUUM and other loads.
use strict;
use warnings;

use Loads;
use Test::More;

my $node = new_server('main');

sub sql { return $node->safe_psql('postgres', $_[0]); }

# Every transaction adds rows under a number of its own, and notes how many in `ledger`.
my $part = 3000;

sql("CREATE SEQUENCE numbers;
     CREATE FUNCTION own_number() RETURNS int STABLE LANGUAGE sql AS 'SELECT currval(''numbers'')';
     CREATE TABLE busy (id int, code text, note text, number int DEFAULT own_number(),
                        serial bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
     CREATE TABLE ledger (number int, amount int)");

my $load = "
	BEGIN;
	SET LOCAL gpuxml.route = ROUTE;
	INSERT INTO ledger VALUES (nextval('numbers'), $part);
	SELECT gpu_tsv_load('busy', gpu_file('$FILE'),
	                    '{\"columns\": [\"id\", \"code\", \"note\"], \"limit\": $part}');";

$node->pgbench(
	'--no-vacuum --client=5 --transactions=25 --random-seed=1',
	0,
	[qr{processed: 125/125}],
	[qr{^(pgbench: setting random seed.*\n)?$}],
	'concurrent work',
	{
		'pages@3' => ($load =~ s/ROUTE/pages/r) . 'COMMIT;',
		'auto@1' => ($load =~ s/ROUTE/auto/r) . 'COMMIT;',
		'aborted@1' => ($load =~ s/ROUTE/pages/r) . 'ROLLBACK;',
		'insert@4' => "
			BEGIN;
			INSERT INTO ledger VALUES (nextval('numbers'), 200);
			INSERT INTO busy (id, code, note) SELECT * FROM expected WHERE id <= 200;
			COMMIT;",
		'update@1' => "
			UPDATE busy SET code = code WHERE serial IN
			(SELECT serial FROM busy ORDER BY serial DESC LIMIT 50 FOR UPDATE SKIP LOCKED);",
		'vacuum@2' => 'VACUUM busy;',
		'read@2' =>
		  'SELECT 1 / ((SELECT count(*) FROM busy) = (SELECT coalesce(sum(amount), 0) FROM ledger))::int;'
	});

cmp_ok(sql("SELECT count(*) FROM ledger WHERE amount = $part"), '>', 10, 'loads ran');
is( sql("SELECT count(*) FROM ledger
         FULL JOIN (SELECT number, count(DISTINCT id) AS amount
                    FROM busy JOIN expected USING (id, code, note) GROUP BY 1) b USING (number, amount)
         WHERE ledger.number IS NULL OR b.number IS NULL"),
	0,
	'every transaction has its rows');
is(sql(Loads::amcheck_sql('busy')) =~ s/\n//gr, '', 'the table and its indexes are sound');

# Two loads of the same keys: the second waits for the first, and then fails.
{
	sql("CREATE TABLE contested ($COLUMNS)");
	my ($first, $second) = map { $node->background_psql('postgres', on_error_stop => 0) } 1, 2;

	$first->query_safe('BEGIN;' . load_sql('contested'));
	$second->query_until(qr/begun/, "\\echo begun\n" . load_sql('contested') . "\n");
	$node->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'")
	  or die 'the second load never waited';
	$first->query_safe('COMMIT');
	$second->query('SELECT 1');
	like($second->{stderr}, qr/duplicate key/, 'uniqueness holds between loads');
	$_->quit foreach $first, $second;
	holds_all($node, 'contested', 'the first load stands');
}

# Write skew: each side finds its condition true, and then breaks the other's.
foreach my $scan (qw(seqscan indexscan))
{
	my $table = "skewed_$scan";
	my ($loader, $other) = map { $node->background_psql('postgres', on_error_stop => 0) } 1, 2;
	my $begin = "BEGIN ISOLATION LEVEL SERIALIZABLE;
		SET enable_seqscan = off; SET enable_indexscan = off; SET enable_bitmapscan = off;
		SET enable_$scan = on;";

	# The load is too short to split the index's only page, which would tell the reader anyway.
	sql("CREATE TABLE $table ($COLUMNS); INSERT INTO $table VALUES (0);
	     CREATE TABLE ${table}_flag (i int)");
	$other->query_safe("$begin SELECT count(code) FROM $table WHERE id > 0");
	$loader->query_safe(
		"$begin SET gpuxml.route = pages; SELECT count(*) FROM ${table}_flag;
		 SELECT gpu_tsv_load('$table', gpu_file('$FILE'), '{\"limit\": 200}')");
	$other->query_safe("INSERT INTO ${table}_flag VALUES (1); COMMIT");
	$loader->query('COMMIT');
	like($loader->{stderr}, qr/could not serialize/, "SERIALIZABLE sees a conflict with a $scan");
	$_->quit foreach $loader, $other;
}

stop_and_verify($node);
done_testing();
