# A load's keys enter its indexes late and many at a time, while other sessions use those.
use strict;
use warnings;

use Indexes;
use Loads;
use Test::More;

my $node = new_index_server('main', 'deadlock_timeout = 20ms');

sub sql { return $node->safe_psql('postgres', $_[0]); }

sub last_error
{
	my ($session, $sql) = @_;

	$session->query($sql // 'SELECT');
	return $session->{stderr};
}

# Savepoints: entries of loads that were rolled back are no duplicates, and those that stay are.
sql(create_sql('saved'));
like(
	(   $node->psql(
			'postgres', "
			BEGIN;
			SAVEPOINT a; SELECT load_keys('saved', 1, 9000); ROLLBACK TO a;
			SELECT load_keys('saved', 1, 9000, 2);
			SAVEPOINT b; SELECT load_keys('saved', 2, 9000, 2); RELEASE b;
			SAVEPOINT c; SELECT load_keys('saved', 9000, 12000); ROLLBACK TO c;
			SAVEPOINT d; DELETE FROM saved WHERE id > 6000; SELECT load_keys('saved', 6001, 12000);
			COMMIT", on_error_stop => 0))[2],
	qr/\A[^\n]*duplicate key[^\n]*\nDETAIL:  Key \(id\)=\(9000\)(?!.*ERROR)/s,
	'only the load that repeats a key fails');
indexes_are_sound($node, 'saved', 12000, 'savepoints leave sound indexes');

# The load waits for a transaction that is inserting or deleting one of its keys.
foreach my $case (
	[ 'INSERT', 'ROLLBACK', 9000 ], [ 'INSERT', 'COMMIT', 1 ],
	[ 'DELETE', 'COMMIT', 9000 ], [ 'DELETE', 'ROLLBACK', 1 ])
{
	my ($action, $ending, $rows) = @$case;
	my $table = lc "${action}_$ending";
	my $insert = "INSERT INTO $table VALUES (5000);";

	sql(create_sql($table) . ($action eq 'DELETE' ? $insert : ''));

	my $rival =
	  begin_session($node, 'BEGIN;' . ($action eq 'DELETE' ? "DELETE FROM $table" : $insert));
	my $loader = begin_session($node);
	my $line = sql(
		'SELECT count(*) FROM generate_series(1, 9000) i WHERE hashint4(i) <= hashint4(5000)');

	send_query($loader, "SELECT load_keys('$table', 1, 9000)");
	wait_for($node, 'transactionid');
	$rival->query_safe($ending);
	like(
		last_error($loader),
		$rows == 1 ? qr/Key \(id\)=\(5000\) already exists.*TSV line $line,/s : qr/\A\z/,
		"$action and $ending: the load's outcome");
	$_->quit foreach $rival, $loader;
	indexes_are_sound($node, $table, $rows, "$action and $ending: the rows");
}

# VACUUM and CREATE INDEX CONCURRENTLY meet rows whose entries are still to come.
{
	sql(create_sql('late') . "SELECT load_keys('late', 2, 9000, 2); DELETE FROM late WHERE id > 6000");

	my $blocker = begin_session($node, 'BEGIN; INSERT INTO late VALUES (101)');
	my ($loader, $builder) = map { begin_session($node) } 1, 2;

	send_query($loader, "SELECT load_keys('late', 1, 9000, 2)");
	wait_for($node, 'transactionid');
	is( sql("SELECT string_agg(DISTINCT mode, ',') FROM pg_locks
	         WHERE relation IN ('late'::regclass, 'late_pkey'::regclass, 'late_code_idx'::regclass)"),
		'RowExclusiveLock',
		'a load takes no stronger lock');
	sql('VACUUM (INDEX_CLEANUP ON) late');
	send_query($builder, 'CREATE UNIQUE INDEX CONCURRENTLY ON late (code, id)');
	wait_for($node, 'virtualxid');
	$blocker->query_safe('ROLLBACK');
	is(last_error($loader) . last_error($builder), '', 'the load and the build succeed');
	$_->quit foreach $blocker, $loader, $builder;
	indexes_are_sound($node, 'late', 7500, 'and all three indexes have every row');
}

# An upsert has looked its keys up and waits for a row. It must hold no pin that VACUUM waits for.
{
	sql(create_sql('probed')
		  . 'INSERT INTO probed SELECT generate_series(1, 900); DELETE FROM probed WHERE id = 900');

	my $blocker = begin_session($node, 'BEGIN; SELECT FROM probed WHERE id = 1 FOR UPDATE');
	my $loader = begin_session($node);

	send_query($loader,
		q{SELECT gpu_tsv_load('probed', E'1\ta\n2\tb', '{"on_conflict": "update"}')});
	wait_for($node, 'transactionid');
	is(($node->psql('postgres', 'VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) probed', timeout => 60))[0],
		0, 'VACUUM passes a waiting upsert');
	$blocker->quit;
	is(last_error($loader), '', 'which then ends');
	$loader->quit;
}

# Splits move dead entries into freed blocks that a VACUUM has passed. It has to go back for them.
{
	sql("CREATE TABLE swept (id int PRIMARY KEY, code text);
	     INSERT INTO swept SELECT generate_series(0, 59999, 2);
	     DELETE FROM swept WHERE id < 20000; VACUUM swept; SELECT txid_current(); VACUUM swept;
	     DELETE FROM swept WHERE id >= 45000 AND id % 4 = 0");

	my $size = sql("SELECT pg_relation_size('swept_pkey')");
	my $pinner = begin_session(
		$node, "BEGIN; SET enable_seqscan = off; SET enable_bitmapscan = off;
		        DECLARE pin CURSOR FOR SELECT id FROM swept WHERE id >= 30000; FETCH pin");
	my $vacuum = begin_session($node);

	send_query($vacuum, 'VACUUM (INDEX_CLEANUP ON) swept');
	wait_for($node, 'BufferPin');
	sql("SELECT load_keys('swept', 45001, 59999, 2)");
	$pinner->query_safe('COMMIT');
	is(last_error($vacuum), '', 'VACUUM ends');
	$_->quit foreach $pinner, $vacuum;
	is(sql("SELECT pg_relation_size('swept_pkey')"), $size, 'the splits took freed pages');
	is(sql("SELECT entry_count('swept_pkey')"), 23750, 'VACUUM has missed no dead entry');
	indexes_are_sound($node, 'swept', 23750, 'and the index is sound');
}

# Write skew. The reader finds no row in a range and sets a flag; the writer finds no flag.
my $serializable = 'BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off;';

foreach my $case (qw(before during moved elsewhere))
{
	my $table = "skew_$case";
	my $range = $case eq 'elsewhere' ? '3001 AND 3009' : '59001 AND 59009';
	my $read = "$serializable SELECT count(*) FROM $table WHERE id BETWEEN $range";
	my $load = "SELECT load_keys('$table', 59001, 59039)";

	sql("CREATE TABLE $table (id int PRIMARY KEY, code text); CREATE TABLE ${table}_flag (i int);
	     SELECT load_keys('$table', 0, 99999, 40)");

	my $writer = begin_session($node, "$serializable TABLE ${table}_flag");
	my $reader;

	if ($case eq 'during')
	{
		# The rows are in the table, and not yet in the index, when the reader looks.
		my $blocker = begin_session($node, "BEGIN; INSERT INTO $table VALUES (1)");

		send_query($writer, "SELECT load_keys('$table', 1, 59041, 59002)");
		wait_for($node, 'transactionid');
		$reader = begin_session($node, $read);
		$blocker->quit;
	}
	elsif ($case eq 'moved')
	{
		# Another load's splits take the range to a new page, and the reader's lock has to follow.
		$reader = begin_session($node, $read);
		sql("SELECT load_keys('$table', 50002, 58999, 4)");
		$writer->query_safe("INSERT INTO $table VALUES (59005)");
	}
	else
	{
		$reader = begin_session($node, $read);
		$writer->query_safe($load);
	}
	$writer->query('SELECT');
	$reader->query_safe("INSERT INTO ${table}_flag VALUES (1); COMMIT");
	like(
		last_error($writer, 'COMMIT'),
		$case eq 'elsewhere' ? qr/\A\z/ : qr/could not serialize/,
		"SERIALIZABLE, with a reader's lock taken $case");
	$_->quit foreach $writer, $reader;
}

# Everything at once, over keys that the sessions contend for. Even keys are never deleted.
sql(create_sql('busy') . q{
	INSERT INTO busy SELECT i, 'fixed' FROM generate_series(0, 199999, 100) i;
	CREATE TABLE loads (amount int);
	CREATE FUNCTION try(statement text) RETURNS void LANGUAGE plpgsql AS $$BEGIN
		EXECUTE statement;
	EXCEPTION WHEN unique_violation OR deadlock_detected THEN
	END$$});

my $range = '\set first random(0, 19) * 10000' . "\n" . '\set odd random(0, 4) * 2 + 1' . "\n";
my $alone = "SELECT pg_try_advisory_lock(1)::int AS alone \\gset\n\\if :alone\n%s;\n"
  . "SELECT pg_advisory_unlock(1);\n\\endif";

$node->pgbench(
	'--no-vacuum --client=6 --transactions=60 --random-seed=1',
	0,
	[qr{processed: 360/360}],
	[qr{^(pgbench: setting random seed.*\n)?$}],
	'concurrent work',
	{
		'load@8' => $range
		  . q{SELECT try('INSERT INTO loads SELECT load_keys(''busy'', :first + :odd, :first + 19999, 10)');},
		'insert@4' => $range
		  . q{SELECT try('INSERT INTO busy SELECT i, ''single''
		                  FROM generate_series(:first + :odd, :first + 9999, 1000) i ON CONFLICT DO NOTHING');},
		'delete@5' => $range
		  . q{SELECT try('DELETE FROM busy WHERE id BETWEEN :first AND :first + 19999 AND id % 2 = 1');},
		'read@2' => "SET enable_seqscan = off; SET enable_bitmapscan = off;
			SELECT 1 / (count(*) = 2000)::int FROM (SELECT id FROM busy ORDER BY id DESC OFFSET 0) s
			WHERE id % 2 = 0;",
		'vacuum@2' => sprintf($alone, 'VACUUM (INDEX_CLEANUP ON) busy'),
		'build@1' => sprintf($alone,
			"CREATE INDEX CONCURRENTLY built ON busy (code DESC, id);
			 SELECT bt_index_check('built', true); DROP INDEX CONCURRENTLY built")
	});
cmp_ok(sql('SELECT count(*) FROM loads'), '>', 20, 'loads ran');
indexes_are_sound($node, 'busy', sql('SELECT count(*) FROM busy'), 'no key is there twice');

# Upserts race with each other and with speculative insertions. Only a deadlock may fail one.
# Afterwards each of its keys is there once, and the rows that it counted bear its mark.
sql(create_sql('merged') . q{
	CREATE SEQUENCE turns;
	CREATE FUNCTION merge_keys(first int, step int, action text) RETURNS void LANGUAGE plpgsql AS $$
	DECLARE
		mark text := txid_current();
		keys int[] := ARRAY(SELECT generate_series(first, first + 5999, step));
		loaded bigint;
	BEGIN
		SELECT rows_loaded INTO loaded FROM gpu_tsv_load('merged',
			(SELECT string_agg(i || E'\t' || mark, E'\n' ORDER BY hashint4(i)) FROM unnest(keys) i),
			jsonb_build_object('on_conflict', action));
		ASSERT (SELECT (count(*), count(*) FILTER (WHERE code = mark)) = (cardinality(keys), loaded)
		        FROM merged WHERE id = ANY (keys));
		ASSERT action = 'skip' OR loaded = cardinality(keys);
	EXCEPTION WHEN deadlock_detected THEN
	END$$;
	CREATE FUNCTION insert_keys(first int) RETURNS void LANGUAGE plpgsql AS $$BEGIN
		INSERT INTO merged SELECT i, 'single' FROM generate_series(first, first + 5999, 61) i
		ON CONFLICT DO NOTHING;
	EXCEPTION WHEN deadlock_detected THEN
	END$$});

my $next_range = "SELECT nextval('turns') / 6 * 6000 AS first \\gset\n\\set step random(2, 5)\n";

$node->pgbench(
	'--no-vacuum --client=6 --transactions=25 --random-seed=1',
	0,
	[qr{processed: 150/150}],
	[qr{^(pgbench: setting random seed.*\n)?$}],
	'concurrent upserts',
	{
		skip => $next_range . "SELECT merge_keys(:first, :step, 'skip');",
		update => $next_range . "SELECT merge_keys(:first, :step, 'update');",
		speculate => $next_range . 'SELECT insert_keys(:first);'
	});
cmp_ok(sql("SELECT count(DISTINCT code) FROM merged"), '>', 20, 'upserts ran');
indexes_are_sound($node, 'merged', sql('SELECT count(*) FROM merged'), 'and left no key twice');

stop_and_verify($node);
done_testing();
