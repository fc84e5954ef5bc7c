"""What the tests of the device layer need: a shim around OpenCL, and servers of their own."""
