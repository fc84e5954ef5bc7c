\echo Use "ALTER EXTENSION gpuxml UPDATE TO '0.2.0'" to load this file. \quit
