# A partitioned table whose partitions are postgres_fdw tables on other servers.
use strict;
use warnings;

use Loads;
use Test::More;

my $coordinator = new_server('coordinator');
my @shards = map { new_server("shard$_") } 0, 1;
my $batch_size = 500;

sub sql { return $coordinator->safe_psql('postgres', $_[0]); }

sub on_shards
{
	my ($query) = @_;
	return map { $_->safe_psql('postgres', $query) } @shards;
}

on_shards(
	"CREATE TABLE part ($COLUMNS);
	 CREATE SEQUENCE statements;
	 CREATE FUNCTION count_statement() RETURNS trigger LANGUAGE plpgsql
	 AS 'BEGIN PERFORM nextval(''public.statements''); RETURN NULL; END';
	 CREATE TRIGGER counter AFTER INSERT ON part EXECUTE FUNCTION count_statement()");
sql('CREATE EXTENSION postgres_fdw;
     CREATE TABLE sharded (id int, code text, note text) PARTITION BY HASH (id)');
foreach my $i (0, 1)
{
	my ($host, $port) = ($shards[$i]->host, $shards[$i]->port);

	sql("CREATE SERVER shard$i FOREIGN DATA WRAPPER postgres_fdw
	     OPTIONS (host '$host', port '$port', dbname 'postgres', batch_size '$batch_size',
	              extensions 'gpuxml');
	     CREATE USER MAPPING FOR CURRENT_USER SERVER shard$i;
	     CREATE FOREIGN TABLE part$i PARTITION OF sharded FOR VALUES WITH (MODULUS 2, REMAINDER $i)
	     SERVER shard$i OPTIONS (table_name 'part')");
}

is(sql(load_sql('sharded')), $ROWS, 'every row is loaded');
is(sql('(TABLE sharded EXCEPT ALL TABLE expected) UNION ALL (TABLE expected EXCEPT ALL TABLE sharded)'),
	'', 'and can be read back');
cmp_ok($_, '>', $ROWS / 3, 'a shard has its share') foreach on_shards('SELECT count(*) FROM part');
cmp_ok($_, '<', $ROWS / $batch_size * 2, 'which came in batches')
  foreach on_shards('SELECT last_value FROM statements');

my $search = "SELECT count(*) FROM TARGET WHERE gpu_contains(ARRAY['abc', 'f00'], note)";
my $plan = sql('EXPLAIN (VERBOSE, COSTS OFF) ' . $search =~ s/TARGET/sharded/r);

is(scalar(() = $plan =~ /Remote SQL: .*gpu_contains/g), 2, 'gpu_contains runs on the shards');
is( sql($search =~ s/TARGET/sharded/r),
	sql("SELECT count(*) FROM expected WHERE note LIKE ANY (ARRAY['%abc%', '%f00%'])"),
	'and finds the rows');

on_shards("DELETE FROM part WHERE id < $ROWS");
like(($coordinator->psql('postgres', load_sql('sharded')))[2],
	qr/duplicate key/, "a shard's error ends the load");
is(sql('SELECT count(*) FROM sharded'), 1, 'and no shard keeps any of it');

$_->stop foreach $coordinator, @shards;
done_testing();
