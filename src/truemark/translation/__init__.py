"""Translation benchmarks: the suite that makes their cases, the check, their scores and their audit."""
