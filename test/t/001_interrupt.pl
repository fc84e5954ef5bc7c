# A load that is cut short leaves none of its rows, and the table takes the next load.
use strict;
use warnings;

use Loads;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_server('main', 'restart_after_crash = on');

# On an OpenCL device, rows are stored while kernels are in flight.
my $overlapped = 'SET gpuxml.device = cpu; SET gpuxml.batch_size = 262144;';

sub sql { return $node->safe_psql('postgres', $_[0]); }

sub takes_next_load
{
	my ($table) = @_;

	holds_none($node, $table, "$table: no row is left");
	sql(load_sql($table));
	holds_all($node, $table, "$table: the next load is whole");
	return;
}

foreach my $route (qw(pages tuples))
{
	my $table = "cancelled_$route";

	sql("CREATE TABLE $table ($COLUMNS)");
	my ($blocker, $loader, $pid) =
	  begin_blocked_load($node, $table, "$overlapped SET gpuxml.route = $route;");

	is( sql("SELECT relid::regclass, command, type, bytes_total,
		            bytes_processed BETWEEN bytes_total / 2 AND bytes_total,
		            tuples_processed BETWEEN $ROWS * 2 / 3 AND $ROWS * 3 / 4
		     FROM pg_stat_progress_copy WHERE pid = $pid"),
		"$table|COPY FROM|FILE|" . (-s $FILE) . '|t|t',
		"$table: progress is shown");
	sql("SELECT pg_cancel_backend($pid)");
	is(($loader->query('SELECT 1'))[0], 1, "$table: the backend goes on");
	like($loader->{stderr}, qr/canceling statement/, "$table: the load was cancelled");
	is(sql('SELECT count(*) FROM pg_stat_progress_copy'), 0, "$table: progress is gone");
	$_->quit foreach $blocker, $loader;
	takes_next_load($table);
}

{
	sql("CREATE TABLE terminated ($COLUMNS)");
	my ($blocker, $loader, $pid) = begin_blocked_load($node, 'terminated', $overlapped);

	is(sql("SELECT pg_terminate_backend($pid, 180000)"), 't', 'the backend is terminated');
	$blocker->quit;
	$loader->{run}->finish;
	takes_next_load('terminated');
	ok(!$node->log_contains('terminated by signal'), 'no backend has crashed');
}

{
	sql("CREATE TABLE killed ($COLUMNS)");
	my ($blocker, $loader, $pid) = begin_blocked_load($node, 'killed');

	# Another commit flushes the load's WAL, so recovery has its pages to replay.
	sql('CREATE TABLE flushed ()');
	my $offset = -s $node->logfile;

	kill 'KILL', $pid;
	$node->wait_for_log(qr/ready to accept connections/, $offset);
	$_->{run}->kill_kill foreach $blocker, $loader;
	cmp_ok(sql("SELECT pg_relation_size('killed')"), '>', (-s $FILE) / 4, 'it was in mid-load');
	takes_next_load('killed');
}

{
	my $load = load_sql('saved');

	sql("CREATE TABLE saved ($COLUMNS);
	     BEGIN; SAVEPOINT s; $load ROLLBACK TO s; COMMIT");
	holds_none($node, 'saved', 'a savepoint takes a load back');
	sql("BEGIN; SAVEPOINT s; $load ROLLBACK TO s; $load RELEASE s; COMMIT");
	holds_all($node, 'saved', 'and keeps the one after it');
}

{
	sql("CREATE TABLE unwritable ($COLUMNS); CHECKPOINT");
	my $loader = $node->background_psql('postgres', on_error_stop => 0);
	my $pid = $loader->query_safe('SELECT pg_backend_pid()');

	# The limit is above the size of a WAL segment, and below that of the table.
	system_or_bail('prlimit', "--pid=$pid", '--fsize=' . 2 * 1024 * 1024);
	$loader->query(load_sql('unwritable'));
	like($loader->{stderr}, qr/could not (extend file|write block).*too large/, 'a failed write is an error');
	$loader->quit;
	takes_next_load('unwritable');
}

stop_and_verify($node);
done_testing();
