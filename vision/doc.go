// Package vision takes a picture to labels, boxes or a mask, with a PaddlePaddle model as it was exported.
package vision
