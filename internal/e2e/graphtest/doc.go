// Package graphtest checks that real graphs, given the weights of package seeded, agree with
// Paddle. It holds only tests. scripts/models/graph_answers.py records Paddle's answers.
package graphtest
