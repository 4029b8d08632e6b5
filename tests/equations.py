"""The paper's equations in NumPy and float64, one pair at a time, sharing no code with jaxnor."""

import numpy as np

START = 1


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def convolve(x, kernel, bias):
    padded = np.pad(x, ((1, 1), (1, 1), (0, 0)))
    out = np.zeros((*x.shape[:2], len(bias)))
    for i, j in np.ndindex(x.shape[:2]):
        out[i, j] = np.tensordot(padded[i : i + 3, j : j + 3], kernel, 3) + bias
    return relu(out)


def regions(p, picture, pool):
    """Eq. 1 and 2."""
    first = convolve(picture / 127.5 - 1, p["first"], p["first_bias"])
    joined = np.concatenate([first, convolve(first, p["second"], p["second_bias"])], -1)
    corners = [(i, j) for i in range(0, len(joined), pool) for j in range(0, joined.shape[1], pool)]
    return np.array([joined[i : i + pool, j : j + pool].max((0, 1)) for i, j in corners])


def attended(p, own, other):
    """Eq. 3 to 7."""
    if "attention" not in p:
        return own.mean(0)
    a, g = p["attention"], other.mean(0)
    alpha = softmax(np.array([a["v_a"][:, 0] @ np.tanh(f @ a["w_a"] + g @ a["u_a"]) for f in own]))
    return alpha @ own


def represent(params, pool, pictures, rows):
    """Eq. 8 to 10 and 15: v_t, v_b and the 2L regions."""
    parts, both = [[], []], None
    if "encoder" in params:
        f, m = [regions(params["encoder"], x, pool) for x in pictures], params["matcher"]
        parts = [[relu(attended(m, f[n], f[1 - n]) @ m["w_p"])] for n in (0, 1)]
        both = np.concatenate(f)
    if "latent" in params:
        table = params["latent"]["table"]
        for part, row in zip(parts, rows, strict=True):
            part.append(table[row] if row < len(table) else np.zeros(table.shape[1]))
    return np.concatenate(parts[0]), np.concatenate(parts[1]), both


def match_probabilities(p, v_t, v_b):
    """Eq. 11 and 12."""
    return softmax(relu(v_t @ p["w_s"] + v_b @ p["u_s"]) @ p["w_r"])


def comment_log_probability(p, joined, both, words):
    """Eq. 13 to 17. Also returns each word's attention."""

    def context(s):
        alpha = softmax(both @ (s @ p["w_g"]) if "w_g" in p else np.zeros(len(both)))
        return alpha @ both, alpha

    s = np.tanh(joined @ p["initial"])
    ctx, total, maps, q = context(s)[0], 0.0, [], len(s)
    for previous, word in zip([START, *words], words, strict=False):
        x = p["embedding"][previous] @ p["from_word"] + ctx @ p["from_context"] + p["bias"]
        h = s @ p["from_state"]
        r, z = sigmoid(x[:q] + h[:q]), sigmoid(x[q : 2 * q] + h[q : 2 * q])
        s = z * s + (1 - z) * np.tanh(x[2 * q :] + r * h[2 * q :])
        ctx, alpha = context(s)
        total += np.log(softmax(s @ p["output"][:q] + ctx @ p["output"][q:])[word])
        maps.append(alpha)
    return total, np.array(maps)


def losses(params, pool, batch):
    """Eq. 18 and 19."""
    matching = generation = 0.0
    for n, rows in enumerate(batch.items):
        wrong = [2, 1] if batch.negative_is_top[n] else [0, 2]
        for roles, label, weight in ((wrong, 0, batch.negative_weight), ([0, 1], 1, batch.weight)):
            v_t, v_b, both = represent(
                params, pool, batch.inputs["pictures"][n][roles], rows[roles]
            )
            matching -= weight[n] * np.log(match_probabilities(params["matcher"], v_t, v_b)[label])
        for words in batch.words[n] if "decoder" in params else ():
            joined = np.concatenate([v_t, v_b])
            generation -= comment_log_probability(
                params["decoder"], joined, both, words[words > 0]
            )[0]
    return matching, generation
