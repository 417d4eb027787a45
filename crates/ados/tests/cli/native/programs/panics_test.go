package main

import "testing"

func TestSurvives(t *testing.T) { survive() }

func TestPick(t *testing.T) {
	pick([]int{4, 5}, 9)
}
