"""Calls QuantEcon's top-level modules, whose tests its sdist lacks."""

import numpy as np
import quantecon as qe
from quantecon import quad
from quantecon.util import combinatorics

rng = np.random.default_rng(0)
for rule in (quad.qnwcheb, quad.qnwlege, quad.qnwsimp, quad.qnwtrap, quad.qnwbeta, quad.qnwgamma):
    rule(7, 1.5, 3.0)
quad.qnwnorm(7)
nodes = (np.arange(3.0), np.linspace(0, 1, 4))
for order in "CF":
    qe.cartesian(nodes, order)
    qe.cartesian_nearest_index(rng.random((5, 2)), nodes, order)
qe.simplex_index(qe.simplex_grid(3, 4)[5], 3, 4)
qe.lorenz_curve(rng.random(50))
qe.gini_coefficient(rng.random(50))
qe.LinearStateSpace(0.9 * np.eye(2), np.eye(2), np.eye(2)).simulate(20, random_state=0)
qe.random_tournament_graph(6, random_state=0)
qe.compute_fixed_point(np.cos, np.array([1.0, 0.5]), verbose=0, method="imitation_game")
combinatorics.k_array_rank_jit(combinatorics.next_k_array(np.arange(3)))
