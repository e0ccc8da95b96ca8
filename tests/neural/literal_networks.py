"""Each network's equations, dense and in double precision, with a hand-written optimizer.

A function starts from the initial parameters of the real network and returns the trained scores.
It shares no code with the plugin. Dropout is replaced by a multiplication by `1 - probability`.
"""

import numpy as np
import torch
from torch.nn.functional import elu, leaky_relu, relu, softplus

from mdabench import misim


def to_double(array):
    return torch.tensor(np.array(array), dtype=torch.float64)


def copy_parameters(module):
    return {
        name: parameter.detach().double().requires_grad_()
        for name, parameter in module.named_parameters()
    }


def apply_affine(parameters, name, X):
    return X @ parameters[f"{name}.weight"].T + parameters.get(f"{name}.bias", 0)


def normalize(S):
    sums = S.sum(0)
    return torch.nan_to_num(S / torch.outer(sums, sums).sqrt())


def join_blocks(rows):
    return torch.cat([torch.cat(row, 1) for row in rows])


def build_bipartite(E):
    zeros = [E.new_zeros(size, size) for size in E.shape]
    return join_blocks([[zeros[0], E], [E.T, zeros[1]]])


def compute_cross_entropy(F, P, Z):
    return torch.cat([softplus(-F[P > 0]), softplus(F[Z > 0])]).mean()


def compute_softmax(logits, graph):
    weights = graph * logits.exp()
    return weights / weights.sum(1, keepdim=True).clamp(min=1e-300)


def fill_zeros(data):
    return [
        to_double(np.where(similarity > 0, similarity, kernel))
        for similarity, kernel in (
            (data.mirna_similarity, data.mirna_kernel),
            (data.disease_similarity, data.disease_kernel),
        )
    ]


def minimize_loss(tensors, compute_loss, steps, rate, decay=0.0, decoupled_decay=0.0):
    tensors = list(tensors)
    first, second = [0] * len(tensors), [0] * len(tensors)
    for step in range(1, steps + 1):
        gradients = torch.autograd.grad(compute_loss(), tensors)
        with torch.no_grad():
            for index, tensor in enumerate(tensors):
                gradient = gradients[index] + decay * tensor
                first[index] = 0.9 * first[index] + 0.1 * gradient
                second[index] = 0.999 * second[index] + 0.001 * gradient**2
                scale = (second[index] / (1 - 0.999**step)).sqrt() + 1e-8
                tensor *= 1 - rate * decoupled_decay
                tensor -= rate * first[index] / (1 - 0.9**step) / scale


def apply_convolutions(parameters, name, S, X):
    first = relu(apply_affine(parameters, f"{name}.layers.0", normalize(S) @ X))
    return first, relu(apply_affine(parameters, f"{name}.layers.1", normalize(S) @ first))


def train_nimcgcn(config, data, encoders, features):
    A, sides = to_double(data.associations), [copy_parameters(side) for side in encoders]
    Sd = np.where(data.disease_similarity_mask, data.disease_similarity_model1, data.disease_kernel)

    def encode(parameters, S, X):
        H = apply_convolutions(parameters, "convolutions", to_double(S), X.double())[1]
        for layer in range(3):
            H = relu(apply_affine(parameters, f"projections.{layer}", H))
        return H

    def compute_scores():
        U, V = map(encode, sides, (data.integrated_mirna_similarity, Sd), features)
        return U @ V.T

    def compute_loss():
        F, a = compute_scores(), config.negative_weight
        return (1 - a) * ((F[A == 1] - 1) ** 2).sum() + a * (F[A == 0] ** 2).sum()

    tensors = [*sides[0].values(), *sides[1].values()]
    minimize_loss(tensors, compute_loss, config.epochs, config.learning_rate)
    return compute_scores()


def train_mmgcn(config, data, encoders, features):
    A, sides = to_double(data.associations), [copy_parameters(side) for side in encoders]
    views = (
        (data.integrated_mirna_similarity, data.sequence_similarity),
        (data.disease_similarity, data.disease_kernel),
    )
    history = []

    def encode(parameters, similarities, X):
        H = [
            *apply_convolutions(parameters, "views.0", to_double(similarities[0]), X.double()),
            *apply_convolutions(parameters, "views.1", to_double(similarities[1]), X.double()),
        ]
        z = torch.stack([channel.mean() for channel in H])
        g = apply_affine(
            parameters, "attention.2", relu(apply_affine(parameters, "attention.0", z))
        )
        gated = torch.cat([g[c].sigmoid() * H[c] for c in range(4)], 1)
        return apply_affine(parameters, "projection", gated)

    def compute_loss():
        U, V = map(encode, sides, views, features)
        history.append(U @ V.T)
        return ((history[-1] - A) ** 2).mean()

    tensors = [*sides[0].values(), *sides[1].values()]
    minimize_loss(tensors, compute_loss, config.epochs, config.learning_rate)
    return history[-1]


def train_gaemda(config, data, network, Z):
    P, parameters = to_double(data.associations), copy_parameters(network)
    (SM, SD), G, nm = fill_zeros(data), build_bipartite(P + Z), len(P)
    d = G.sum(1, keepdim=True).clamp(min=1e-6)

    def apply_by_side(name, mirnas, diseases):
        first = apply_affine(parameters, f"{name}.0", mirnas)
        return torch.cat([first, apply_affine(parameters, f"{name}.1", diseases)])

    def compute_scores(retention):
        H = retention * apply_by_side("projections", SM, SD)
        for layer in range(2):
            X = torch.cat([H, G @ H / d], 1)
            H = retention * leaky_relu(apply_by_side(f"layers.{layer}", X[:nm], X[nm:]), 0.2)
        Q = parameters["decoder.weight"]
        return H[:nm] @ Q @ H[nm:].T, H[:nm] @ Q.T @ H[nm:].T

    def compute_loss():
        return sum(compute_cross_entropy(F, P, Z) for F in compute_scores(1 - config.dropout)) / 2

    minimize_loss(
        parameters.values(), compute_loss, config.epochs, config.learning_rate, config.weight_decay
    )
    return sum(compute_scores(1)) / 2


def train_agaemd(config, data, network, P, Z):
    A, S1 = to_double(data.associations), to_double(data.disease_similarity_model1)
    parameters, width = copy_parameters(network), config.dimension

    def compute_scores(E, retention):
        X = join_blocks([[to_double(misim(E.numpy(), S1.numpy())), E], [E.T, S1]])
        H, G = X.fill_diagonal_(0), build_bipartite(E)
        outputs = [apply_affine(parameters, "projection", X)]
        for layer in range(config.layers):
            W, b, q = (parameters[f"layers.{layer}.{key}"] for key in ("weight", "bias", "queries"))
            heads = []
            for h, T in enumerate((retention * H @ W + b).split(width, 1)):
                e = leaky_relu(T[:, None] + T[None], 0.2) @ q[h]
                heads.append(elu(retention * compute_softmax(e, G) @ T))
            H = sum(heads) / config.heads
            outputs.append(H)
        Y = retention * torch.cat(outputs, 1)
        return Y[: len(A)] @ Y[len(A) :].T

    def compute_loss():
        return compute_cross_entropy(compute_scores(A - P, 1 - config.dropout), P, Z)

    minimize_loss(
        parameters.values(), compute_loss, config.epochs, config.learning_rate, config.weight_decay
    )
    return compute_scores(A, 1)


def train_minimda(config, data, network, graphs, Z):
    A, parameters = to_double(data.associations), copy_parameters(network)
    SM, SD = map(to_double, (data.integrated_mirna_similarity, data.integrated_disease_similarity))
    (nm, nd), statistics = A.shape, {}

    def encode(name, G, X, training):
        R = normalize(G)
        for layer in ("first", "second"):
            W = network.get_buffer(f"{name}.{layer}_weight").double()
            X = sum(torch.linalg.matrix_power(R, power) for power in range(5)) @ X @ W
            mean, variance = statistics.get((name, layer), (0, 1))
            if training:
                statistics[name, layer] = (
                    0.9 * mean + 0.1 * X.mean(0),
                    0.9 * variance + 0.1 * X.var(0),
                )
                mean, variance = X.mean(0), X.var(0, correction=0)
            scale, shift = (parameters[f"{name}.{layer}_norm.{key}"] for key in ("weight", "bias"))
            X = relu((X - mean) / (variance + 1e-5).sqrt() * scale + shift)
        return X

    def compute_scores(training):
        U = encode("mirnas", to_double(graphs[0]), SM, training)
        V = encode("diseases", to_double(graphs[1]), SD, training)
        X = apply_affine(parameters, "mirnas.projection", SM)
        X = torch.cat([X, apply_affine(parameters, "diseases.projection", SD)])
        Y = encode("associations", build_bipartite(A), X, training)
        rows, columns = torch.cartesian_prod(torch.arange(nm), torch.arange(nd)).T
        pairs = torch.cat([U[rows], Y[rows], V[columns], Y[nm + columns]], 1)
        hidden = apply_affine(parameters, "hidden", pairs)
        return apply_affine(parameters, "output", hidden).reshape(nm, nd)

    minimize_loss(
        parameters.values(),
        lambda: compute_cross_entropy(compute_scores(True), A, Z),
        config.epochs,
        config.learning_rate,
        decoupled_decay=config.weight_decay,
    )
    return compute_scores(False)


def train_mkgat(config, data, network):
    A, parameters, (SM, SD) = (
        to_double(data.associations),
        copy_parameters(network),
        fill_zeros(data),
    )
    G = build_bipartite(A) + torch.eye(sum(A.shape))
    l1, l2 = config.mirna_regularization, config.disease_regularization
    Cm, Cd = network.mirnas.coefficients, network.diseases.coefficients

    def combine_kernels(embeddings, S, t):
        K = t[3] * S
        for weight, H in zip(t[:3], embeddings, strict=True):
            low, high = H.amin(1, keepdim=True), H.amax(1, keepdim=True)
            Y = (H - low) / (high - low)
            g = config.gamma / (Y**2).sum(1).mean()
            K = K + weight * torch.exp(-g * ((Y[:, None] - Y[None]) ** 2).sum(2))
        return K.abs() / K.diagonal().abs()[None], torch.eye(len(K)) - normalize(K)

    def compute_kernels():
        H, layers = join_blocks([[SM, A], [A.T, SD]]), []
        for layer in range(3):
            keys = "weight", "target_query", "source_query", "bias"
            W, p, q, b = (parameters[f"layers.{layer}.{key}"] for key in keys)
            T = H @ W
            H = relu(compute_softmax(leaky_relu(T @ p + (T @ q).T, 0.2), G) @ T + b)
            layers.append(H.split(A.shape))
        mirnas, diseases = zip(*layers, strict=True)
        return (
            *combine_kernels(mirnas, SM, parameters["mirnas.kernel_weights"]),
            *combine_kernels(diseases, SD, parameters["diseases.kernel_weights"]),
        )

    def compute_loss():
        nonlocal Cm, Cd
        Km, Lm, Kd, Ld = compute_kernels()
        loss = ((A - (Km @ Cm + (Kd @ Cd).T) / 2) ** 2).sum()
        loss = loss + l1 * (Cm.T @ Lm @ Cm).trace() + l2 * (Cd.T @ Ld @ Cd).trace()
        Cm = ((Km @ Km + l1 * Lm).inverse() @ Km @ (2 * A - Cd.T @ Kd.T)).detach()
        Cd = ((Kd @ Kd + l2 * Ld).inverse() @ Kd @ (2 * A.T - Cm.T @ Km.T)).detach()
        return loss

    minimize_loss(parameters.values(), compute_loss, config.epochs, config.learning_rate)
    Km, _, Kd, _ = compute_kernels()
    return (Km @ Cm + (Kd @ Cd).T) / 2


def train_lightgcn(config, data, network, batches):
    A, E = to_double(data.associations), copy_parameters(network)["embeddings"]
    R, remaining = normalize(build_bipartite(A)), iter(batches)

    def compute_scores():
        Y = (E + R @ E + R @ R @ E + R @ R @ R @ E) / 4
        return Y[: len(A)] @ Y[len(A) :].T

    def compute_loss():
        (j, i, i2), F = next(remaining), compute_scores()
        lengths = (E[j] ** 2 + E[i] ** 2 + E[i2] ** 2).sum(1)
        ranking = torch.log(1 + torch.exp(F[i2, j - len(A)] - F[i, j - len(A)]))
        return (ranking + config.weight_decay * lengths / 2).mean()

    minimize_loss([E], compute_loss, len(batches), config.learning_rate)
    return compute_scores()
